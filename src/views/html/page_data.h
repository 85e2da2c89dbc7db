#pragma once

// These write the members of ProfileData, in web/src/data.ts.

#include <string>
#include <vector>

#include "views/html/columns.h"
#include "views/html/page_plan.h"

namespace tally {

// All but the sources. It calls those below.
void write_profile(JsonWriter& json, const PagePlan& plan);

void write_sources(JsonWriter& json, const PagePlan& plan);
void write_heap_data(JsonWriter& json, const PagePlan& plan);
void write_call_site_data(JsonWriter& json, const PagePlan& plan);
void write_lock_data(JsonWriter& json, const PagePlan& plan);

// For each location, its row among the instructions that were written, if it has one.
using InstructionRows = std::vector<Id<struct PageInstruction>>;
InstructionRows write_assembly(JsonWriter& json, const PagePlan& plan);

// Also writes the timeline. Returns notes on what had to be left out.
std::vector<std::string> write_stacks(JsonWriter& json, const PagePlan& plan,
                                      const InstructionRows& instructions);

// "worker (1234)".
std::string thread_label(const Profile& profile, ThreadId id);

}  // namespace tally
