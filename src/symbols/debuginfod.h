#pragma once

// Debug files and source from the servers of $DEBUGINFOD_URLS, through elfutils' client and its
// cache. Without that variable nothing here does anything.

#include <optional>
#include <string>

#include "base/warnings.h"

namespace tally {

// Where to tell of downloads, and of what hinders them.
void report_downloads_to(WarningHandler handler);

bool may_download();

// Asks once for a build id. `name` is for messages.
void download_debug_file(const std::string& build_id, const std::string& name);
// The path of what that gave. This asks no server, so it is safe while a program is measured.
std::optional<std::string> downloaded_debug_file(const std::string& build_id);

// The path of a copy of the program or library itself.
std::optional<std::string> download_program(const std::string& build_id, const std::string& name);

// Says from which build a source file can be had, should a view need it.
void offer_source(const std::string& path, const std::string& build_id);
bool is_source_on_offer(const std::string& path);
// The path of the copy.
std::optional<std::string> download_source(const std::string& path);

}  // namespace tally
