#pragma once

#include "cli/options.h"

namespace tally {

// Each command is one file. It returns its exit status, or throws Error.
int run_heap(const Arguments& arguments);
int run_bench(const Arguments& arguments);
int run_browse(const Arguments& arguments);
int run_cc(const Arguments& arguments);
int run_cxx(const Arguments& arguments);
int run_fc(const Arguments& arguments);
int run_check(const Arguments& arguments);
int run_count(const Arguments& arguments);
int run_sim(const Arguments& arguments);
int run_snapshot(const Arguments& arguments);
int run_diff(const Arguments& arguments);
int run_export(const Arguments& arguments);
int run_merge(const Arguments& arguments);
int run_pgo(const Arguments& arguments);
int run_probe(const Arguments& arguments);
int run_profile(const Arguments& arguments);
int run_report(const Arguments& arguments);
int run_sample(const Arguments& arguments);
int run_stat(const Arguments& arguments);

}  // namespace tally
