#include <algorithm>

#include "analysis/lookup.h"
#include "analysis/shared_lines.h"
#include "base/text.h"
#include "profile/numbers.h"
#include "views/data_view.h"

namespace tally {
namespace {

class DataJson {
public:
  DataJson(JsonWriter& json, const Profile& profile, const ViewOptions& options, bool is_for_page)
      : json_(json), profile_(profile), selection_(profile, options), is_for_page_(is_for_page) {}

  void write() {
    write_list("data", selection_.ranked_objects(), [&](uint32_t row) { write_object(row); });
    write_list("fields", selection_.ranked_fields(), [&](uint32_t row) { write_field(row); });
    write_list("types", selection_.ranked_types(), [&](DataTypeId type) { write_type(type); });
    write_list("sharing", shared_data(profile_, rows_),
               [&](const SharedData& shared) { write_sharing(shared); });
  }

private:
  void write_list(const std::string& name, const auto& items, auto write_item,
                  size_t most_in_page = 1000) {
    const size_t count = std::min(items.size(), is_for_page_ ? most_in_page : SIZE_MAX);
    json_.key(name).begin_array();
    for (const auto& item : std::span(items).first(count)) {
      json_.begin_object();
      write_item(item);
      json_.end_object();
    }
    json_.end_array();
    if (count < items.size()) json_.key(name + "_left_out").number(items.size() - count);
  }

  void write_place(FileId file, uint32_t line) {
    json_.key("file");
    is_for_page_ ? json_.signed_number(file ? int64_t{file.index} : -1)
                 : json_.string_or_null(path_of(profile_, file));
    json_.key("line").number_or_null(line);
  }

  void write_line(const DataRows::Line& line) {
    json_.key("function")
        .string_or_null(line.function ? profile_.functions[line.function].name : "");
    write_place(line.file, line.line);
  }

  void write_costs(const DataCost& cost) {
    json_.key("self").begin_object();
    for (size_t event = 0; event < data_event_names.size(); ++event)
      json_.key(data_event_names[event]).number(cost.*DataCost::figures[event]);
    json_.end_object();
    json_.key("fetched_bytes").number(cost.fetched_bytes).key("used_bytes").number(cost.used_bytes);
  }

  void write_row(const DataRows::Row& row) {
    json_.key("name").string(row.name).key("type").string_or_null(type_name_of(profile_, row));
    write_line(row.place);
    write_costs(row.cost);
    json_.key("used_share");
    row.cost.fetched_bytes != 0 ? json_.real(share_of(row.cost.used_bytes, row.cost.fetched_bytes))
                                : json_.null();
  }

  void write_lines(const DataRows::Row& row) {
    const auto write_one = [&](const auto& line) {
      write_line(line.first);
      write_costs(line.second);
    };
    write_list("lines", selection_.ranked_lines(row), write_one,
               listed_objects_++ < 100 ? 200 : 10);
  }

  void write_object(uint32_t index) {
    constexpr std::string_view kinds[] = {"other", "stack", "variable", "heap", "file"};
    const DataRows::Row& row = rows_.objects()[index];
    const DataObject& object = profile_.data_objects[row.object];
    write_row(row);
    json_.key("kind").string(kinds[static_cast<size_t>(object.kind)]);
    json_.key("module").string_or_null(base_name(path_of(profile_, object.module)));
    json_.key("size").number_or_null(object.size);
    std::set<std::string> types;
    for (const uint32_t source : row.sources) {
      if (const DataTypeId type = profile_.data_costs[source].type)
        types.insert(profile_.data_types[type].name);
    }
    json_.key("layouts").strings({types.begin(), types.end()});
    write_lines(row);
  }

  void write_field(uint32_t index) {
    const DataRows::Row& row = rows_.fields()[index];
    write_row(row);
    json_.key("offset").number(row.offset != DataCost::any_offset ? std::optional(row.offset)
                                                                  : std::nullopt);
    json_.key("member_of").string_or_null(row.type ? profile_.data_types[row.type].name : "");
    json_.key("object").string_or_null(
        row.type ? "" : rows_.objects()[rows_.object_row(row.object)].name);
  }

  void write_type(DataTypeId id) {
    const DataType& type = profile_.data_types[id];
    json_.key("name").string(type.name).key("size").number(type.size);
    write_place(type.file, type.line);
    write_list("members", layout_of(profile_, rows_, id), [&](const LayoutPart& part) {
      json_.key("name").string_or_null(part.member != nullptr ? part.member->name : "");
      json_.key("type").string_or_null(part.member != nullptr ? part.member->type_name : "");
      json_.key("offset").number(part.offset).key("size").number(part.size);
      write_costs(part.cost);
    });
  }

  void write_sharing(const SharedData& shared) {
    json_.key("text").string(describe(shared, rows_));
    json_.key("false_sharing").number(shared.false_sharing);
    json_.key("true_sharing").number(shared.true_sharing).key("threads").begin_array();
    for (const uint32_t thread : shared.threads) json_.number_or_null(thread);
    json_.end_array();
    write_list("accesses", std::array{shared.first, shared.second}, [&](const auto& side) {
      json_.key("object").string(rows_.objects()[side.object].name).key("field").string(side.field);
      json_.key("is_write").boolean(side.is_write);
      write_line(side.line);
    });
  }

  JsonWriter& json_;
  const Profile& profile_;
  const DataSelection selection_;
  const DataRows& rows_ = selection_.rows();
  const bool is_for_page_;
  size_t listed_objects_ = 0;  // the page has room for many lines of only the first
};

}  // namespace

void write_data(JsonWriter& json, const Profile& profile, const ViewOptions& options,
                bool is_for_page) {
  DataJson(json, profile, options, is_for_page).write();
}

}  // namespace tally
