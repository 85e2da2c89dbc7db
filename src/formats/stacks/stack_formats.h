#pragma once

// The formats that are made of whole stacks.

#include <string>
#include <string_view>

#include "formats/formats.h"

namespace tally {

// gperftools' CPU profile.
bool is_cpu_profile(std::string_view bytes);
Profile read_cpu_profile(const std::string& path, std::string_view bytes,
                         const LoadOptions& options);

// pprof's profile.proto.
bool is_pprof(std::string_view bytes);
Profile read_pprof(const std::string& path, std::string_view bytes, const LoadOptions& options);
std::string write_pprof(const Profile& profile, const ExportOptions& options);

// What `perf script` prints.
bool is_perf_script(std::string_view bytes);
Profile read_perf_script(std::string_view name, std::string_view bytes);

// "outer;inner COUNT", a line for each stack.
bool is_folded(std::string_view bytes);
Profile read_folded(std::string_view name, std::string_view bytes);
std::string write_folded(const Profile& profile, const ExportOptions& options);

// The Firefox Profiler's processed format.
std::string write_firefox(const Profile& profile, const ExportOptions& options);

}  // namespace tally
