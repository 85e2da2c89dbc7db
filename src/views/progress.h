#pragma once

#include <memory>
#include <string>

namespace tally {

// Once it has lived for a second, shows what is being done on standard error, if that is a
// terminal. The line is erased at the end.
class Progress {
public:
  explicit Progress(std::string activity);
  ~Progress();

  void describe(std::string activity);

private:
  class Display;
  std::unique_ptr<Display> display_;
};

}  // namespace tally
