#pragma once

#include <string>
#include <vector>

#include "profile/profile.h"
#include "views/text_table.h"

namespace tally {

// A table that begins with a DataCost's figures. Those that are zero everywhere are left out.
class DataTable {
public:
  // The figure that ranks the rows, if there is one, is always shown.
  DataTable(const Profile& profile, uint64_t DataCost::*ranking,
            const std::vector<TextTable::Column>& more);

  void add_row(const DataCost& cost, const std::vector<TextTable::Cell>& more);
  void add_line(std::string_view text = {}, Ink ink = Ink::faint) { table_.add_line(text, ink); }
  // For what is beyond the limit.
  void add_rest(size_t count, size_t shown, std::string_view noun);

  std::string render(const Terminal& terminal) const { return table_.render(terminal); }
  TextTable finish() && { return std::move(table_); }

private:
  std::vector<uint64_t DataCost::*> figures_;
  TextTable table_;
};

}  // namespace tally
