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
void write_pprof(const Profile& profile, const ExportOptions& options, const ByteSink& out);

// What `perf script` prints.
bool is_perf_script(std::string_view bytes);
bool resembles_perf_script(std::string_view bytes);
Profile read_perf_script(const std::string& path, std::string_view bytes,
                         const LoadOptions& options);

// "outer;inner COUNT", a line for each stack.
bool is_folded(std::string_view bytes);
bool resembles_folded(std::string_view bytes);
Profile read_folded(std::string_view name, std::string_view bytes);
void write_folded(const Profile& profile, const ExportOptions& options, const ByteSink& out);
// Whether the last word of the text is a number.
bool ends_like_a_count(std::string_view text);

// The Firefox Profiler's processed format.
void write_firefox(const Profile& profile, const ExportOptions& options, const ByteSink& out);

}  // namespace tally
