#include "base/error.h"
#include "formats/feedback/feedback.h"
#include "formats/feedback/source_counts.h"
#include "symbols/compilers.h"

namespace tally {
namespace {

constexpr uint64_t usual_gcc = 12;

class AutofdoWriter {
public:
  explicit AutofdoWriter(uint64_t gcc) : counts_in_words_(gcc < 12) { name_index(""); }

  std::string write(const SourceCounts& counts) {
    constexpr uint32_t magic = 0x67636461;
    constexpr uint32_t names_tag = 0xaa000000;
    constexpr uint32_t functions_tag = 0xac000000;
    constexpr uint32_t modules_tag = 0xae000000;

    std::string functions;
    put_word(functions, counts.size());
    for (const auto& [symbol, instance] : counts) {
      put_counter(functions, instance.entries);
      put_instance(functions, symbol, instance);
    }
    std::string names;
    put_word(names, indexes_.size());

    std::string file;
    for (const uint32_t word : {magic, counts_in_words_ ? 1U : 2U, 0U}) put_word(file, word);
    put_section(file, names_tag, names + names_);
    put_section(file, functions_tag, functions);
    put_section(file, modules_tag, std::string(sizeof(uint32_t), '\0'));
    return file;
  }

private:
  static void put_word(std::string& bytes, uint32_t word) {
    bytes.append(reinterpret_cast<const char*>(&word), sizeof word);
  }
  static void put_counter(std::string& bytes, uint64_t counter) {
    bytes.append(reinterpret_cast<const char*>(&counter), sizeof counter);
  }
  static void put_offset(std::string& bytes, SourceOffset offset) {
    put_word(bytes, offset.lines << 16 | offset.discriminator);
  }
  void put_sized(std::string& bytes, const std::string& contents) const {
    put_word(bytes, contents.size() / (counts_in_words_ ? 4 : 1));
    bytes += contents;
  }
  void put_section(std::string& bytes, uint32_t tag, const std::string& contents) const {
    put_word(bytes, tag);
    put_sized(bytes, contents);
  }

  uint32_t name_index(const std::string& name) {
    const auto [entry, is_new] = indexes_.try_emplace(name, indexes_.size());
    if (is_new)
      put_sized(names_, name + std::string(counts_in_words_ ? 4 - name.size() % 4 : 1, '\0'));
    return entry->second;
  }

  void put_instance(std::string& bytes, const std::string& symbol, const Instance& instance) {
    constexpr uint32_t indirect_call_histogram = 7;
    put_word(bytes, name_index(symbol));
    put_word(bytes, instance.body.size());
    put_word(bytes, instance.inlined.size());
    for (const auto& [offset, place] : instance.body) {
      put_offset(bytes, offset);
      put_word(bytes, place.callees.size());
      put_counter(bytes, place.count);
      for (const auto& [callee, calls] : place.callees) {
        put_word(bytes, indirect_call_histogram);
        put_counter(bytes, name_index(callee));
        put_counter(bytes, calls);
      }
    }
    for (const auto& [call, copy] : instance.inlined) {
      put_offset(bytes, call.first);
      put_instance(bytes, call.second, copy);
    }
  }

  bool counts_in_words_;  // version 1 of the format
  std::map<std::string, uint32_t> indexes_;
  std::string names_;
};

uint64_t gcc_to_write_for(const std::vector<Target>& targets, const ExportOptions& options) {
  if (options.gcc_version != 0) return options.gcc_version;
  for (const Target& target : targets) {
    if (!target.binary) continue;
    if (const uint64_t gcc = compilers_of(*target.binary).gcc) return gcc;
  }
  options.warn(fmt::format(
      "cannot tell which GCC built the program, so writing for GCC {} (see --gcc)", usual_gcc));
  return usual_gcc;
}

}  // namespace

std::string write_autofdo(const Profile& profile, const ExportOptions& options) {
  const std::vector<Target> targets = feedback_targets(profile, options.binary);
  const uint64_t gcc = gcc_to_write_for(targets, options);
  if (gcc < oldest_autofdo_gcc || gcc > newest_autofdo_gcc) {
    fail("tally writes AutoFDO files for GCC {} to {}, not for GCC {}", oldest_autofdo_gcc,
         newest_autofdo_gcc, gcc);
  }
  // Before GCC 13 a line has one count.
  const DecodeDiscriminator whole_lines = [](uint32_t) { return Discriminator{}; };
  const DecodeDiscriminator as_given = [](uint32_t bits) { return Discriminator{bits & 0xffff}; };
  const DecodeDiscriminator decode = gcc < 13 ? whole_lines : as_given;
  SourceCounts counts = source_counts(profile, targets, decode);
  // A function that was always inlined needs counts too, in case it is not this time.
  counts.merge(without_inlining(counts));
  return AutofdoWriter(gcc).write(counts);
}

}  // namespace tally
