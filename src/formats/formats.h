#pragma once

// Every file format that tally reads or writes. A new one is a file and a row in formats.cpp.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/sink.h"
#include "base/warnings.h"
#include "profile/merge.h"
#include "profile/profile.h"

namespace tally {

struct LoadOptions {
  std::string binary;  // the profiled program, for formats that hold only addresses; may be empty
  MergeOptions merge;
  std::function<void(const std::string& activity)> on_progress;  // may be empty
  WarningHandler warn = [](const std::string&) {};
};

struct ProfileReader {
  std::string_view name;
  // Gets the whole file, after any gzip has been undone. The first row that says yes reads it.
  bool (*recognises)(std::string_view bytes);
  // `path` is for messages and for finding sibling files. Locations may be left without functions,
  // to be symbolized.
  Profile (*read)(const std::string& path, std::string_view bytes, const LoadOptions& options);
  // How the names of recorded files end; empty if there is no custom.
  std::string_view suffix = {};
  // Whether text that no row recognises was meant to be this, so that `read` can say what is wrong.
  bool (*resembles)(std::string_view bytes) = nullptr;
};
const std::vector<ProfileReader>& profile_readers();

// The first row that recognises the bytes, and the first that they resemble; null for none.
const ProfileReader* reader_for(std::string_view bytes);
const ProfileReader* closest_reader(std::string_view bytes);

struct ExportOptions {
  size_t event = 0;              // for formats that hold only one
  std::string binary;            // may be empty
  uint64_t gcc_version = 0;      // of the GCC that will read the file; 0 for that of the binary
  bool event_is_chosen = false;  // by the user
  WarningHandler warn = [](const std::string&) {};
};

struct ProfileWriter {
  std::string_view name;
  // Refuses a profile before it has written anything.
  void (*write)(const Profile& profile, const ExportOptions& options, const ByteSink& out);
  bool is_binary = false;
};
const std::vector<ProfileWriter>& profile_writers();

// Reads a file of any format, recognised by its content; "-" is standard input. A folder gives the
// merged profiles in and below it. The result is symbolized.
Profile load_profile(const std::string& path, const LoadOptions& options = {});

// Merges the files, holding one at a time.
Profile load_profiles(const std::vector<std::string>& paths, const LoadOptions& options = {});

// The most recently written profile in the current folder. Throws if there is none.
std::string newest_profile();

}  // namespace tally
