#include "runtime/compiled/lines/profopts.h"

#include <cstdio>
#include <cstring>

#include "runtime/compiled/common/data_file.h"

namespace tally::compiled {
namespace {

// One "name=value" of the list.
struct Setting {
  const char* text;
  int size;

  bool is(const char* whole) const {
    return static_cast<size_t>(size) == std::strlen(whole) && std::memcmp(text, whole, size) == 0;
  }

  // What follows `name`, or a null setting.
  Setting value_of(const char* name) const {
    const int name_size = static_cast<int>(std::strlen(name));
    if (size < name_size || std::memcmp(text, name, name_size) != 0) return {nullptr, 0};
    return {text + name_size, size - name_size};
  }

  bool set_switch(const char* name, bool& target) const {
    const Setting value = value_of(name);
    const bool is_yes = value.is("y") || value.is("yes");
    if (!is_yes && !value.is("n") && !value.is("no")) return false;
    target = is_yes;
    return true;
  }

  bool set_path(const char* name, char (&target)[PATH_MAX]) const {
    const Setting value = value_of(name);
    if (value.size == 0 || value.size >= PATH_MAX) return false;
    std::snprintf(target, PATH_MAX, "%.*s", value.size, value.text);
    return true;
  }
};

}  // namespace

void Profopts::read(const char* text) {
  saves = text == nullptr || *text != '\0';
  announces = true;
  while (text != nullptr && *(text += std::strspn(text, ", ")) != '\0') {
    Setting setting{text, static_cast<int>(std::strcspn(text, ","))};
    text += setting.size;
    while (setting.text[setting.size - 1] == ' ') --setting.size;
    const bool is_known = setting.set_switch("msg=", announces) ||
                          setting.set_switch("merge=", merges) ||
                          setting.set_switch("pid=", names_process) ||
                          setting.set_path("dir=", folder) || setting.set_path("file=", file);
    if (is_known) continue;
    say("warning: PROFOPTS: unknown option '%.*s' ignored; the options are msg=y|n, merge=y|n, "
        "pid=y|n, dir=FOLDER and file=NAME",
        setting.size, setting.text);
  }
}

}  // namespace tally::compiled
