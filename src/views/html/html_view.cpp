#include "views/html/html_view.h"

#include "base/gzip.h"
#include "base/installation.h"
#include "views/html/page_data.h"
#include "views/names.h"
#include "views/part_view.h"

// web/dist/report.html, from html_template.cpp.
extern "C" const char tally_html_template[];

namespace tally {
namespace {

// Without padding, which browsers do not need.
std::string in_base64(std::string_view bytes) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  uint32_t pending = 0;
  unsigned bits = 0;
  for (const char byte : bytes) {
    pending = pending << 8 | static_cast<unsigned char>(byte);
    for (bits += 8; bits >= 6; bits -= 6) text += digits[pending >> (bits - 6) & 63];
  }
  if (bits > 0) text += digits[pending << (6 - bits) & 63];
  return text;
}

// Small data stays readable, so that people can see what they are about to share.
std::string page_with(const std::string& json) {
  constexpr size_t most_plain = 256 << 10;
  constexpr std::string_view marker = "<!--DATA-->";
  const bool is_plain = json.size() <= most_plain;
  // No name or line of source may end the element.
  std::string plain;
  for (const char byte : is_plain ? std::string_view(json) : "")
    plain.append(byte == '<' ? "\\u003c" : std::string_view(&byte, 1));
  const std::string element = std::string(R"(<script id="data" type="application/)") +
                              (is_plain ? "json\">" + plain : "gzip\">" + in_base64(gzip(json))) +
                              "</script>";
  std::string page = tally_html_template;
  return page.replace(page.find(marker), marker.size(), element);
}

void write_changed_lines(JsonWriter& json, const Diff& diff, size_t event) {
  constexpr size_t most_lines = 1000;
  std::vector<Diff::Line> lines = event == 0 ? diff.lines : diff.changed_lines(event);
  lines.resize(std::min(lines.size(), most_lines));
  json.key(printable(diff.event(event).name)).begin_array();
  for (const Diff::Line& line : lines) {
    const bool is_new = line.line.after != 0;
    json.begin_object().key("side").number(is_new ? 1 : 0);
    const Diff::FunctionPair function = diff.functions[line.function];
    json.key("name").string(
        printable(function_label(diff.profile_of(function), Diff::id_of(function))));
    json.key("file").number((is_new ? line.file.after : line.file.before).index);
    json.key("line").number(is_new ? line.line.after : line.line.before);
    json.key("cost").begin_array().number(line.cost.before).number(line.cost.after).end_array();
    json.end_object();
  }
  json.end_array();
}

JsonWriter begin_page(std::initializer_list<const Profile*> profiles, const HtmlOptions& options) {
  JsonWriter json(true);
  json.begin_object().key("version").string(version()).key("profiles").begin_array();
  for (const Profile* profile : profiles) write_profile(json, PagePlan(*profile, options));
  json.end_array().key("comparison");
  return json;
}

}  // namespace

std::string render_html(const Profile& profile, const HtmlOptions& options) {
  return page_with(begin_page({&profile}, options).null().end_object().finish());
}

std::string render_diff_html(const Diff& diff, const DiffViewOptions& view, bool withholds_code) {
  HtmlOptions options{{diff.event().name}, view.source_folders, view.ownership, withholds_code};
  for (const size_t event : view.events) options.events.push_back(diff.event(event).name);
  std::vector<std::string> notes = describe_gates(diff, view);
  notes.insert(notes.end(), diff.notes.begin(), diff.notes.end());

  JsonWriter json = begin_page({&diff.before, &diff.after}, options);
  json.begin_object().key("names").strings(
      {printable(view.names.before), printable(view.names.after)});
  Columns(json, notes).add("notes", std::identity());
  if (view.parts)
    write_parts(json.key("by").string(name_of(view.parts->by)).key("parts"), *view.parts);
  json.key("functions").begin_object();
  Columns(json, diff.functions).add("old", &Diff::FunctionPair::before);
  Columns(json, diff.functions).add("new", &Diff::FunctionPair::after);
  json.end_object().key("lines").begin_object();
  for (size_t event = 0; event < diff.events.size(); ++event) {
    write_changed_lines(json, diff, event);
  }
  return page_with(json.end_object().end_object().end_object().finish());
}

}  // namespace tally
