#pragma once

// What the Callgrind and Cachegrind writers share.

#include <span>
#include <string>
#include <vector>

#include "formats/callgrind/writer.h"
#include "profile/profile.h"

namespace tally::callgrind {

// The options' events, or all. Throws if that is none.
std::vector<size_t> events_to_write(const Profile& profile, const CallgrindOptions& options);

// The "desc:" lines, with the profile's notes; the "cmd:" line; the "events:" line.
std::string description_lines(const Profile& profile, const CallgrindOptions& options);
std::string command_text(const Profile& profile, const CallgrindOptions& options);
std::string events_line(const Profile& profile, const std::vector<size_t>& events);
std::string event_word(const Event& event);

// Appends " 12 0 3\n".
void append_costs(std::string& text, std::span<const uint64_t> values,
                  std::span<const size_t> events);

// With parameter types, as Valgrind writes it, so that overloads stay apart.
std::string full_name(const Function& function);

// The line to follow the function's name, or nothing if a reader will get its short name anyway.
std::string short_name_line(const Profile& profile, const Function& function);

// "???" if unknown.
std::string path_text(std::string_view path);

}  // namespace tally::callgrind
