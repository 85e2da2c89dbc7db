// Parses each line of standard input with nlohmann/json, takes it through CBOR, and prints it.
#include <iostream>
#include <nlohmann/json.hpp>

int main() {
  std::ios::sync_with_stdio(false);
  std::cin.tie(nullptr);
  for (std::string line; std::getline(std::cin, line);) {
    const nlohmann::json document = nlohmann::json::parse(line);
    const nlohmann::json copy = nlohmann::json::from_cbor(nlohmann::json::to_cbor(document));
    if (copy != document) return 1;
    std::cout << copy.dump(1) << '\n';
  }
}
