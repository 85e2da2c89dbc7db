#include "formats/callgrind/code_namer.h"

#include <cctype>

#include "formats/callgrind/syntax.h"
#include "formats/escapes.h"

namespace tally::callgrind {
namespace {

bool is_header_file(std::string_view path) {
  const std::string_view name = base_name(path);
  return name.find('.') == name.npos || name.find(".h") != name.npos || name.ends_with(".tcc");
}

}  // namespace

std::string_view CodeNamer::without_suffixes(std::string_view name) const {
  return header_.has_name_suffixes() ? name.substr(0, start_of_suffixes(name)) : name;
}

bool CodeNamer::is_deeper(std::string_view name) const {
  const std::string_view suffix = name.substr(without_suffixes(name).size());
  return suffix.size() > 1 && std::isdigit(static_cast<unsigned char>(suffix[1])) != 0;
}

FunctionId CodeNamer::function_for(const Named& named) {
  Profile& profile = builder_.profile();
  const std::string_view name = without_suffixes(named.name);
  const bool ignores_file = header_.is_cachegrind() && !is_unknown(name);
  FunctionId& id = known_[{named.object, ignores_file ? "" : named.file, name}];
  if (!id) id = profile.functions.add(describe(named.object, name));

  // Of a function that appears in several files, the others are headers that were inlined.
  FileId& file = profile.functions[id].file;
  const bool is_better =
      !file || (is_header_file(profile.files[file].path) && !is_header_file(named.file));
  if (is_better && !is_unknown(named.file)) file = builder_.file(path_for(named.file));
  return id;
}

void CodeNamer::set_short_name(std::string_view name, std::string_view short_name) {
  short_names_[without_suffixes(name)] = short_name;
}

std::string CodeNamer::path_for(std::string_view text) const {
  return header_.is_from_tally() ? unescaped(text) : std::string(text);
}

Function CodeNamer::describe(std::string_view object, std::string_view name) {
  Function function = function_named(name, object);
  if (!is_unknown(object)) function.module = builder_.module(path_for(object));
  if (const auto given = short_names_.find(name); given != short_names_.end()) {
    function.name = unescaped(given->second);
    function.symbol = unescaped(function.symbol);
  }
  return function;
}

LocationId CodeNamer::location_for(FunctionId function, std::string_view file, const Place& place) {
  Location location{builder_.profile().functions[function].module, place.address, function};
  if (!is_unknown(file) && place.line != 0) {
    if (file.data() != last_file_name_.data())
      last_file_ = builder_.file(path_for(last_file_name_ = file));
    location.position =
        builder_.position({function, last_file_, static_cast<uint32_t>(place.line)});
  }
  return builder_.location(location);
}

}  // namespace tally::callgrind
