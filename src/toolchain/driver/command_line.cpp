#include "toolchain/driver/command_line.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

namespace tally {
namespace {

constexpr int most_response_files = 2000;

// Whether `word` is in a list that is separated by spaces.
bool is_listed(std::string_view word, std::string_view list) {
  return std::ranges::count(split(list, ' '), word) > 0;
}

bool takes_next_word(std::string_view option) {
  return is_listed(option,
                   "-o -x -I -L -D -U -B -T -J -A -u -e -z -l -MF -MT -MQ -MJ -include -imacros "
                   "-isystem -iquote -idirafter -iprefix -iwithprefix -iwithprefixbefore -isysroot "
                   "-imultilib -include-pch -Xlinker -Xassembler -Xpreprocessor -Xclang -mllvm "
                   "-target --param --sysroot -aux-info -dumpbase -dumpbase-ext -dumpdir -wrapper "
                   "-specs -fintrinsic-modules-path");
}

std::string_view suffix_of(std::string_view path) {
  const std::string_view name = base_name(path);
  return name.substr(std::min(name.rfind('.'), name.size()));
}

bool is_source(std::string_view path) {
  return is_listed(suffix_of(path),
                   ".c .i .ii .cc .cp .cxx .cpp .CPP .c++ .C .cppm .m .mm .s .S .sx .f .for .ftn "
                   ".fpp .f90 .f95 .f03 .f08 .F .FOR .FTN .FPP .F90 .F95 .F03 .F08");
}

bool is_header(std::string_view path) {
  return is_listed(suffix_of(path), ".h .hh .H .hp .hxx .hpp .HPP .h++ .tcc");
}

// Words are parted by white space. Quotes of either kind and backslashes protect it.
std::vector<std::string> split_response_file(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (quote == 0 && std::isspace(static_cast<unsigned char>(c)) != 0) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (c == '\\' && at + 1 < text.size()) {
      words.back() += text[++at];
    } else if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else {
      words.back() += c;
    }
  }
  return words;
}

}  // namespace

std::vector<std::string> expand_response_files(const std::vector<std::string>& words) {
  std::vector<std::string> expanded;
  std::vector<std::string> pending(words.rbegin(), words.rend());
  for (int files = 0; !pending.empty();) {
    std::string word = std::move(pending.back());
    pending.pop_back();
    if (!word.starts_with('@') || access(word.c_str() + 1, R_OK) != 0) {
      expanded.push_back(std::move(word));
      continue;
    }
    if (++files > most_response_files) fail("{}: response files include each other", word);
    const std::vector<std::string> inner = split_response_file(read_file(word.substr(1)));
    pending.insert(pending.end(), inner.rbegin(), inner.rend());
  }
  return expanded;
}

std::string as_response_file(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) {
    text += '"';
    for (const char c : word) {
      if (c == '"' || c == '\\') text += '\\';
      text += c;
    }
    text += "\"\n";
  }
  return text;
}

CompilerRequest CompilerRequest::of(const std::vector<std::string>& arguments) {
  CompilerRequest request;
  bool stops_early = false;
  std::string_view language = "none";
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view word = arguments[i];
    if (word == "-ql") {
      request.counts_lines = true;
      continue;
    }
    request.words.emplace_back(word);
    if (takes_next_word(word) && i + 1 < arguments.size()) request.words.push_back(arguments[++i]);
    if (word == "-" || !word.starts_with('-')) {
      const bool is_known = language != "none";
      const bool precompiles = is_known ? language.ends_with("header") : is_header(word);
      request.compiles |= is_known || precompiles || is_source(word);
      request.links |= !precompiles;
    } else if (word.starts_with("-x")) {
      language = word == "-x" ? arguments[i] : word.substr(2);
    } else if (word.starts_with("-l") || word.starts_with("-Wl,") || word == "-Xlinker") {
      request.links = true;
    } else if (word.starts_with("-g") && !word.starts_with("-gno-") && !word.starts_with("-gz")) {
      request.wants_debug_info = !is_listed(word, "-g0 -ggdb0");
    }
    request.counts_calls |= word == "-pg";
    stops_early |= is_listed(word, "-c -S -E -M -MM -r -fsyntax-only --precompile");
  }
  request.links &= !stops_early;
  return request;
}

}  // namespace tally
