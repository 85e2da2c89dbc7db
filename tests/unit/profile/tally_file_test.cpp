#include "profile/tally_file.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "base/process.h"
#include "profile/file/container.h"
#include "random_profile.h"

namespace tally {
namespace {

using namespace std::string_literals;

std::string error_of(std::string_view bytes) {
  try {
    decode_profile("p.tally", bytes);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

std::string file_of(std::string_view message) {
  file::SectionWriter writer;
  writer.add(std::string(message));
  return writer.finish();
}

std::string filtered(const std::vector<std::string>& command, std::string_view input) {
  const CommandOutput result = capture_command(command, input);
  EXPECT_TRUE(result.status.succeeded()) << result.errors;
  return result.output;
}

std::string protoc(const std::string& action, std::string_view input) {
  return filtered({"protoc", "--" + action + "=tally.Profile",
                   "-I" TALLY_TESTS_DIR "/../src/profile/file", "tally.proto"},
                  input);
}

std::string message_of(const Profile& profile) {
  return filtered({"zstd", "-dc"}, encode_profile(profile));
}

TEST(TallyFile, RoundTrips) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    const Profile profile = RandomProfile(seed).make(seed == 1 ? 20'000 : seed % 12);
    ASSERT_TRUE(decode_profile("p", encode_profile(profile)) == profile) << seed;
  }
}

// Text format cannot carry a field that the .proto lacks, so this covers every field.
TEST(TallyFile, SurvivesProtocWithThePublishedSchema) {
  const Profile profile = RandomProfile(1).make(20);
  const std::string text = protoc("decode", message_of(profile));
  EXPECT_TRUE(decode_profile("p", file_of(protoc("encode", text))) == profile);
}

TEST(TallyFile, SkipsUnknownTablesAndColumns) {
  const std::string unknown = "\xfa\x07\x03new"s + "\xf0\x07\x2a";
  const std::string event = "\x08\x01\x22\x01x" + unknown;
  const Profile profile = decode_profile(
      "p", file_of(unknown + "\x0a" + static_cast<char>(event.size()) + event + unknown));
  EXPECT_TRUE(profile.events == std::vector<Event>{{"x"}});
}

TEST(TallyFile, RefusesANewerMajorVersion) {
  std::string bytes = encode_profile({});
  bytes[16] = 2;
  EXPECT_EQ(error_of(bytes),
            "p.tally: the profile has format version 2, and this tally reads up to 1: "
            "use a newer tally");
}

TEST(TallyFile, NoticesEveryTruncationAndFlippedBit) {
  const Profile profile = RandomProfile(2).make(3);
  const std::string bytes = encode_profile(profile);
  for (size_t size = 4; size < bytes.size(); ++size) {
    ASSERT_TRUE(error_of(bytes.substr(0, size)).starts_with("p.tally: truncated")) << size;
  }
  for (size_t bit = 0; bit < bytes.size() * 8; ++bit) {
    std::string damaged = bytes;
    damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ (1 << bit % 8));
    // zstd has a few bits that mean nothing.
    ASSERT_TRUE(!error_of(damaged).empty() || decode_profile("p", damaged) == profile) << bit;
  }
}

TEST(TallyFile, RefusesInconsistentContents) {
  const std::pair<std::string, std::string> cases[] = {
      {"self_costs { rows: 1 location: 1 }", "row 0 of its self costs"},
      {"locations { rows: 1 } self_costs { rows: 1 location: 1 values {} }", "1 values for 0"},
      {"locations { rows: 1 } stacks { rows: 1 location: 1 caller: 1 }", "row 0 of its stacks"},
      {"locations { rows: 2 address: 1 }", "differs in length"},
      {"files { rows: 1 path: ['a', 'b'] }", "longer than its table"},
      {"functions { rows: 1 line: 4294967296 }", "too large for its column"},
      {"events { rows: 1 kind: 9 }", "row 0 of its events"},
      {"locations { rows: 1000000000 }", "beyond the limit"},
  };
  for (const auto& [text, cause] : cases) {
    const std::string error = error_of(file_of(protoc("encode", text)));
    EXPECT_NE(error.find(cause), std::string::npos) << text << ": " << error;
  }
}

TEST(TallyFile, ReadsOrRefusesAnyDamageUnderAGoodChecksum) {
  const std::string message = message_of(RandomProfile(3).make(4));
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string damaged = message;
    damaged[random() % damaged.size()] = static_cast<char>(random());
    refused += error_of(file_of(damaged)).starts_with("p.tally: corrupt profile") ? 1 : 0;
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace tally
