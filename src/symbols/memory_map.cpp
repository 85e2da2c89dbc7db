#include "symbols/memory_map.h"

#include <algorithm>

#include "base/text.h"

namespace tally {

bool MappedCode::is_file() const {
  constexpr std::string_view anonymous[] = {"[", "//anon", "/dev/zero", "/SYSV", "/anon_hugepage"};
  return !path.empty() && std::ranges::none_of(anonymous, [&](std::string_view prefix) {
    return path.starts_with(prefix);
  });
}

std::optional<MappedCode> parse_mapping(std::string_view line) {
  const auto field = [&](char separator) {
    line = trim(line);
    const std::string_view text = line.substr(0, line.find(separator));
    line.remove_prefix(std::min(text.size() + 1, line.size()));
    return text;
  };
  const auto start = parse_unsigned(field('-'), 16);
  const auto end = parse_unsigned(field(' '), 16);
  const std::string_view permissions = field(' ');
  const auto offset = parse_unsigned(field(' '), 16);
  field(' ');  // the device
  const auto inode = parse_unsigned(field(' '));
  if (!start || !end || !offset || !inode || permissions.size() != 4 || *end <= *start)
    return std::nullopt;
  const std::string_view path = without_deleted_mark(trim(line));
  return MappedCode{.start = *start,
                    .end = *end,
                    .offset = *offset,
                    .path = std::string(path),
                    .inode = *inode,
                    .is_executable = permissions[2] == 'x',
                    .is_deleted = path != trim(line)};
}

std::string_view without_deleted_mark(std::string_view path) {
  constexpr std::string_view mark = " (deleted)";
  if (path.ends_with(mark)) path.remove_suffix(mark.size());
  return path;
}

}  // namespace tally
