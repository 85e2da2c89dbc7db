#pragma once

#include "base/child.h"
#include "collect/count/count_options.h"
#include "collect/count/shared_session.h"

namespace tally {

// Starts the program under the engine, with our streams and environment. Its news rings the
// session's doorbell.
Child launch_engine(const SharedSession& session, std::vector<std::string> command,
                    const std::function<void()>& prepare = {});

// Once that process has ended: throws LaunchError if the engine could not run the program.
void check_launch(const SharedSession& session, const CountOptions& options);

// "it is a 32-bit program".
std::string describe_obstacle(recording::Obstacle obstacle, int error = 0);

}  // namespace tally
