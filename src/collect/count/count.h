#pragma once

#include <memory>

#include "collect/collected.h"
#include "collect/count/count_options.h"
#include "collect/count/ledger.h"

namespace tally {

// Runs the program and its descendants under the engine, until the program itself ends. The
// signals that would end tally are passed on to the program meanwhile.
Collected count_program(const CountOptions& options);

class CountRun;

// Runs commands one after another in one session, so that their costs have the same keys, and each
// file is studied once.
class CountSeries {
public:
  explicit CountSeries(const CountOptions& options);
  ~CountSeries();

  // The costs are those of all its threads and processes. `prepare` runs in the child.
  std::pair<ExitStatus, ThreadCosts> run(const std::vector<std::string>& command,
                                         const std::function<void()>& prepare);
  recording::BenchControl& control();
  const Table<Region>& regions() const;
  Collected profile_of(Account account) const;
  // Only the warnings and mapped files of all the runs.
  Collected finish() const;

private:
  std::unique_ptr<CountRun> run_;
};

}  // namespace tally
