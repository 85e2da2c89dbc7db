#pragma once

// The costs of data, by object and by field. Each list's rows add up to the totals.

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "analysis/ownership.h"
#include "profile/profile.h"

namespace tally {

constexpr uint64_t cache_line_size = 64;

// Null for a hole.
const DataMember* member_at(const DataType& type, uint64_t offset);

bool has_data_costs(const Profile& profile);
// The member of a DataCost that holds an event; null if it is not charged to data.
uint64_t DataCost::*figure_of(const Event& event);

inline uint64_t misses_in(const DataCost& cost) {
  return cost.d1_read_misses + cost.d1_write_misses;
}

class DataRows {
public:
  // A line of the user's if there is one, or else a line or a function of the system's.
  struct Line {
    FunctionId function;
    FileId file;
    uint32_t line = 0;
    auto operator<=>(const Line&) const = default;
  };
  struct Row {
    std::string name;
    Line place;           // where it is declared or allocated
    DataObjectId object;  // the busiest that it covers; none for the member of a type
    DataTypeId type;      // only for a field
    uint64_t offset = DataCost::any_offset;
    DataCost cost;
    std::vector<uint32_t> sources;  // its rows of the profile's data costs
  };
  using Filter = std::function<bool(const DataCost&, const Line&)>;

  // A site's line or address moves from one build to the next.
  enum class SiteNames : uint8_t { with_places, by_function };

  // Only the costs that pass the filter count, though every object and field gets a row.
  DataRows(const Profile& profile, const Ownership& ownership, const Filter& filter = {},
           SiteNames site_names = SiteNames::with_places);

  const std::vector<Row>& objects() const { return objects_; }
  const std::vector<Row>& fields() const { return fields_; }
  uint32_t object_row(DataObjectId object) const { return object_rows_[object.index]; }
  // Nothing for a part that only a transfer names.
  std::optional<uint32_t> field_row(DataObjectId object, DataTypeId type, uint64_t offset) const;
  std::string name_of_field(DataObjectId object, DataTypeId type, uint64_t offset) const;

  Line line_of(LocationId location) const;
  // "walk (main.cpp:12)".
  std::string name_of(const Line& line) const;
  // The lines that touched it.
  std::vector<std::pair<Line, DataCost>> lines_of(const Row& row) const;

private:
  using FieldKey = std::tuple<DataTypeId, uint32_t, uint64_t, uint64_t>;
  FieldKey key_of(DataObjectId object, DataTypeId type, uint64_t offset) const;
  Row row_for_blocks(const DataObject& object) const;
  void add_objects(SiteNames site_names);
  Row& field_for(const DataCost& cost);

  const Profile& profile_;
  const Ownership& ownership_;
  std::vector<Row> objects_;
  std::vector<Row> fields_;
  std::vector<uint32_t> object_rows_;  // for each object
  std::map<FieldKey, uint32_t> field_rows_;
};

// Whether one goes before another: by this figure if it is not null, and then by misses.
bool is_costlier(const DataCost& left, const DataCost& right, uint64_t DataCost::*figure);
// Indexes of the rows that have a cost.
std::vector<uint32_t> ranked_data(const std::vector<DataRows::Row>& rows,
                                  uint64_t DataCost::*figure);

// Threads count from 1 in each process, in the order of their ids; 0 is unknown.
uint32_t thread_number(const Profile& profile, ThreadId thread);

// After self costs have been filtered, gives the data at each instruction what is left there.
// Returns whether that took an estimate.
bool fit_data_to_self_costs(Profile& profile);

}  // namespace tally
