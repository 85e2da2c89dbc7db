#include "views/html/html_view.h"

#include <fmt/core.h>

#include "analysis/own_diff.h"
#include "analysis/selection.h"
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
std::string element_with(std::string_view id, const std::string& json) {
  constexpr size_t most_plain = 256 << 10;
  const bool is_plain = json.size() <= most_plain;
  // No name or line of source may end the element.
  std::string plain;
  for (const char byte : is_plain ? std::string_view(json) : "")
    plain.append(byte == '<' ? "\\u003c" : std::string_view(&byte, 1));
  return fmt::format(R"(<script id="{}" type="application/{}">{}</script>)", id,
                     is_plain ? "json" : "gzip", is_plain ? plain : in_base64(gzip(json)));
}

// The page reads the edition with the user's own code only when it is asked for.
std::string page_with(const std::string& whole, const std::string& own) {
  constexpr std::string_view marker = "<!--DATA-->";
  std::string page = tally_html_template;
  return page.replace(page.find(marker), marker.size(),
                      element_with("data", whole) + (own.empty() ? "" : element_with("own", own)));
}

void write_changed_lines(JsonWriter& json, const Diff& diff, std::vector<Diff::Line> lines) {
  constexpr size_t most_lines = 1000;
  json.begin_object().key("count").number(lines.size()).key("largest").begin_array();
  lines.resize(std::min(lines.size(), most_lines));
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
  json.end_array().end_object();
}

void write_lines_by_event(JsonWriter& json, const Diff& diff) {
  json.begin_object();
  for (size_t event = 0; event < diff.events.size(); ++event) {
    write_changed_lines(json.key(printable(diff.event(event).name)), diff,
                        event == 0 ? diff.lines : diff.changed_lines(event));
  }
  json.end_object();
}

enum class Edition : uint8_t { whole, own };

JsonWriter begin_edition(Edition edition, std::initializer_list<const Profile*> profiles,
                         const HtmlOptions& options) {
  JsonWriter json(true);
  json.begin_object().key("version").string(version()).key("profiles").begin_array();
  for (const Profile* profile : profiles) {
    const PagePlan plan(*profile, options);
    write_profile(json.begin_object(), plan);
    if (edition == Edition::whole) write_sources(json, plan);
    json.end_object();
  }
  json.end_array().key("comparison");
  return json;
}

std::string diff_edition(Edition edition, const Diff& diff, const Diff* own,
                         const DiffViewOptions& view, const HtmlOptions& options,
                         const std::vector<std::string>& verdicts) {
  JsonWriter json = begin_edition(edition, {&diff.before, &diff.after}, options);
  json.begin_object().key("names").strings(
      {printable(view.names.before), printable(view.names.after)});
  Columns(json, verdicts).add("verdicts", std::identity());
  Columns(json, diff.notes).add("notes", std::identity());
  if (view.parts)
    write_parts(json.key("by").string(name_of(view.parts->by)).key("parts"), *view.parts);
  json.key("functions").begin_object();
  Columns(json, diff.functions).add("old", &Diff::FunctionPair::before);
  Columns(json, diff.functions).add("new", &Diff::FunctionPair::after);
  write_lines_by_event(json.end_object().key("lines"), diff);
  if (own != nullptr) write_lines_by_event(json.key("ownLines"), *own);
  return json.end_object().end_object().finish();
}

bool has_own_edition(const Profile& whole, const Profile& own, const OwnershipRules& rules) {
  return own.self_costs != whole.self_costs && Ownership(whole, rules).has_named_code();
}

}  // namespace

std::string render_html(const Profile& profile, const HtmlOptions& options) {
  const auto text_of = [&](Edition edition, const Profile& shown) {
    return begin_edition(edition, {&shown}, options).null().end_object().finish();
  };
  Profile own = profile;
  charge_own_code(own, options.ownership);
  return page_with(
      text_of(Edition::whole, profile),
      has_own_edition(profile, own, options.ownership) ? text_of(Edition::own, own) : "");
}

std::string render_diff_html(const Diff& diff, const DiffViewOptions& view, bool withholds_code) {
  HtmlOptions options{{diff.event().name}, view.source_folders, view.ownership, withholds_code};
  for (const size_t event : view.events) options.events.push_back(diff.event(event).name);
  const std::vector<std::string> verdicts = describe_gates(diff, view);
  const OwnDiff own(diff, view.ownership);
  if (!has_own_edition(diff.after, own.after, view.ownership))
    return page_with(diff_edition(Edition::whole, diff, nullptr, view, options, verdicts), "");
  return page_with(diff_edition(Edition::whole, diff, &own.diff, view, options, verdicts),
                   diff_edition(Edition::own, own.diff, nullptr, view, options, verdicts));
}

}  // namespace tally
