#pragma once

// The views of what `tally sim --data` records.

#include <string>

#include "analysis/data_rows.h"
#include "views/json_writer.h"
#include "views/view_options.h"

namespace tally {

// The rows as the options narrow them. Throws if the profile has no data, or if nothing matches.
class DataSelection {
public:
  DataSelection(const Profile& profile, const ViewOptions& options);

  const DataRows& rows() const { return rows_; }
  // Null if the event that ranks the rows is not charged to data.
  uint64_t DataCost::*figure() const { return figure_; }
  std::vector<uint32_t> ranked_objects() const { return ranked_data(rows_.objects(), figure_); }
  std::vector<uint32_t> ranked_fields() const { return ranked_data(rows_.fields(), figure_); }
  std::vector<std::pair<DataRows::Line, DataCost>> ranked_lines(const DataRows::Row& row) const;
  // Those that were touched, the costliest first.
  std::vector<DataTypeId> ranked_types() const;

private:
  DataRows::Filter filter_for(const Profile& profile, const ViewOptions& options) const;

  Ownership ownership_;
  DataRows rows_;
  uint64_t DataCost::*figure_;
};

// A member of a type, or a hole.
struct LayoutPart {
  uint64_t offset = 0;
  uint64_t size = 0;
  const DataMember* member = nullptr;
  DataCost cost;
};
std::vector<LayoutPart> layout_of(const Profile& profile, const DataRows& rows, DataTypeId type);

// Of an element of an object, or of a member; empty if unknown.
std::string type_name_of(const Profile& profile, const DataRows::Row& row);

// By object or by field, as `options.by` says, and then what threads share.
std::string render_data_table(const Profile& profile, const ViewOptions& options);
// The lines that touch each of the costliest objects.
std::string render_data_lines(const Profile& profile, const ViewOptions& options);
std::string render_layouts(const Profile& profile, const ViewOptions& options);

// Adds "data", "fields", "types" and "sharing" to an open object. For the page, each list is
// bounded, and files are numbers.
void write_data(JsonWriter& json, const Profile& profile, const ViewOptions& options,
                bool is_for_page = false);

}  // namespace tally
