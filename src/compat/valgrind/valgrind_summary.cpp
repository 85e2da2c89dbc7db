#include "compat/valgrind/valgrind_summary.h"

#include "analysis/events.h"
#include "base/error.h"
#include "base/text.h"
#include "compat/valgrind/cache_use.h"

namespace tally {
namespace {

// A figure with two parts, such as reads and writes.
struct TwoParts {
  uint64_t first = 0;
  uint64_t second = 0;

  uint64_t sum() const { return first + second; }
  TwoParts operator+(TwoParts other) const { return {first + other.first, second + other.second}; }
};

double percentage(uint64_t part, uint64_t whole) {
  return whole != 0 ? 100.0 * static_cast<double>(part) / static_cast<double>(whole) : 0;
}

class SummaryLines {
public:
  explicit SummaryLines(uint64_t largest) : width_(with_commas(largest).size()) {}

  void add(std::string line = {}) { lines_.push_back(std::move(line)); }
  void count(std::string_view label, uint64_t value) {
    add(fmt::format("{:<15}{:>{}}", label, with_commas(value), width_));
  }
  void count(std::string_view label, TwoParts value, std::string_view first = "rd",
             std::string_view second = "wr") {
    count(label, value.sum());
    lines_.back() += fmt::format("  ({:>{}} {} + {:>{}} {})", with_commas(value.first), width_,
                                 first, with_commas(value.second), width_, second);
  }
  void rate(std::string_view label, uint64_t part, uint64_t whole) {
    add(fmt::format("{:<15}{:>{}.2f}%", label, percentage(part, whole), width_));
  }
  void rate(std::string_view label, TwoParts part, TwoParts whole) {
    add(fmt::format("{0:<15}{1:>{4}.1f}% ({2:>{4}.1f}%   + {3:>{4}.1f}%  )", label,
                    percentage(part.sum(), whole.sum()), percentage(part.first, whole.first),
                    percentage(part.second, whole.second), width_));
  }
  std::vector<std::string> take() { return std::move(lines_); }

private:
  size_t width_;
  std::vector<std::string> lines_;
};

void add_cache_lines(SummaryLines& lines, const EventTotals& totals) {
  const TwoParts fetches{totals.at("instructions")};
  const TwoParts i1{totals.at("i1_misses")};
  const TwoParts lli{totals.at("ll_instruction_misses")};
  const TwoParts data{totals.at("data_reads"), totals.at("data_writes")};
  const TwoParts d1{totals.at("d1_read_misses"), totals.at("d1_write_misses")};
  const TwoParts lld{totals.at("ll_read_misses"), totals.at("ll_write_misses")};
  lines.count("I1  misses:", i1.sum());
  lines.count("LLi misses:", lli.sum());
  lines.rate("I1  miss rate:", i1.sum(), fetches.sum());
  lines.rate("LLi miss rate:", lli.sum(), fetches.sum());
  lines.add();
  lines.count("D   refs:", data);
  lines.count("D1  misses:", d1);
  lines.count("LLd misses:", lld);
  lines.rate("D1  miss rate:", d1, data);
  lines.rate("LLd miss rate:", lld, data);
  lines.add();
  lines.count("LL refs:", i1 + d1);
  lines.count("LL misses:", lli + lld);
  lines.rate("LL miss rate:", lli + lld, fetches + data);
}

void add_branch_lines(SummaryLines& lines, const EventTotals& totals) {
  const TwoParts branches{totals.at("conditional_branches"), totals.at("indirect_branches")};
  const TwoParts wrong{totals.at("conditional_mispredictions"),
                       totals.at("indirect_mispredictions")};
  lines.add();
  lines.count("Branches:", branches, "cond", "ind");
  lines.count("Mispredicts:", wrong, "cond", "ind");
  lines.rate("Mispred rate:", wrong, branches);
}

}  // namespace

std::vector<std::string> valgrind_events(const recording::EngineSettings& settings,
                                         bool is_cachegrind) {
  std::vector<std::string> names{"instructions"};
  if (settings.simulates_caches && is_cachegrind) {
    names.insert(names.end(),
                 {"i1_misses", "ll_instruction_misses", "data_reads", "d1_read_misses",
                  "ll_read_misses", "data_writes", "d1_write_misses", "ll_write_misses"});
  } else if (settings.simulates_caches) {
    names.insert(names.end(),
                 {"data_reads", "data_writes", "i1_misses", "d1_read_misses", "d1_write_misses",
                  "ll_instruction_misses", "ll_read_misses", "ll_write_misses"});
  }
  if (settings.charges_data) names.emplace_back(unused_bytes_event);
  if (settings.simulates_branches) {
    names.insert(names.end(), {"conditional_branches", "conditional_mispredictions",
                               "indirect_branches", "indirect_mispredictions"});
  }
  return names;
}

std::vector<std::string> valgrind_summary(const EventTotals& totals,
                                          const recording::EngineSettings& settings,
                                          bool is_cachegrind) {
  SummaryLines lines(totals.at("instructions"));
  lines.add();
  if (!is_cachegrind) {
    std::string names = "Events    :";
    std::string values = "Collected :";
    for (const std::string& event : valgrind_events(settings, false)) {
      names += fmt::format(" {}", to_valgrind_name(event));
      values += fmt::format(" {}", totals.at(event));
    }
    lines.add(names);
    lines.add(values);
    lines.add();
  }
  lines.count("I   refs:", totals.at("instructions"));
  if (settings.simulates_caches) add_cache_lines(lines, totals);
  if (settings.simulates_branches) add_branch_lines(lines, totals);
  return lines.take();
}

}  // namespace tally
