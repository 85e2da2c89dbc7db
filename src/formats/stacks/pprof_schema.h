#pragma once

// The field numbers of pprof's profile.proto.

#include <cstdint>
#include <string>

#include "profile/run.h"

namespace tally::pprof {

struct ProfileField {
  enum : uint32_t {
    sample_type = 1,
    sample,
    mapping,
    location,
    function,
    string_table,
    drop_frames,
    keep_frames,
    time_nanos,
    duration_nanos,
    period_type,
    period,
    comment,
    default_sample_type,
    doc_url,
  };
};
struct ValueTypeField {
  enum : uint32_t { type = 1, unit };
};
struct SampleField {
  enum : uint32_t { location_id = 1, value, label };
};
struct LabelField {
  enum : uint32_t { key = 1, text, number };
};
struct MappingField {
  enum : uint32_t {
    id = 1,
    memory_start,
    memory_limit,
    file_offset,
    filename,
    build_id,
    has_functions,
    has_filenames,
    has_line_numbers,
    has_inline_frames,
  };
};
struct LocationField {
  enum : uint32_t { id = 1, mapping_id, address, line };
};
struct LineField {
  enum : uint32_t { function_id = 1, line };
};
struct FunctionField {
  enum : uint32_t { id = 1, name, system_name, filename, start_line };
};

// The format cannot say how far a number can be trusted, so a comment does: "NAME is exact".
inline std::string accuracy_comment(const Event& event) {
  return event.name + " is " + std::string(name_of(event.kind)) +
         (event.inclusive_is_estimated ? ", with estimated stacks" : "");
}

}  // namespace tally::pprof
