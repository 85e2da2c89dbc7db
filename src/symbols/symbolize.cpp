#include "symbols/symbolize.h"

#include <map>

#include "base/error.h"
#include "base/text.h"
#include "symbols/debug_file.h"
#include "symbols/demangle.h"
#include "symbols/function_map.h"

namespace tally {

void symbolize(Profile& profile, const SymbolizeOptions& /*options*/) {
  std::map<ModuleId, std::vector<Location*>> pending;
  for (Location& location : profile.locations) {
    if (!location.function) pending[location.module].push_back(&location);
  }
  for (const auto& [module, locations] : pending) {
    const std::string path = module ? profile.modules[module].path : "[unknown]";
    const auto binary = ElfFile::try_open(path);
    const auto debug_file = binary ? find_debug_file(*binary) : std::nullopt;
    FunctionMap map;
    if (binary) map = FunctionMap(*binary, debug_file ? &*debug_file : nullptr);
    std::map<uint64_t, FunctionId> functions;
    for (Location* location : locations) {
      const CodeSpan* span = map.find(location->address);
      if (span != nullptr) span = map.find(span->entry);
      const AddressRange code = span != nullptr ? span->code : map.gap_around(location->address);
      FunctionId& id = functions[code.start];
      if (!id) {
        const std::string symbol(span != nullptr ? span->symbol : "");
        std::string name = symbol.empty() ? fmt::format("{}+{:#x}", base_name(path), code.start)
                                          : short_name(symbol);
        if (!symbol.empty() && span->kind == CodeSpan::Kind::plt_stub) name += "@plt";
        id =
            profile.functions.add({name, symbol, module, {}, 0, code.start, code.end - code.start});
      }
      location->function = id;
    }
  }
}

}  // namespace tally
