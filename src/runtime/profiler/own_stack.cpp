#include "runtime/profiler/own_stack.h"

#include <cstring>

#include "freestanding/file.h"
#include "runtime/profiler/loaded_object.h"

namespace tally::profiler {

using namespace freestanding;

namespace {

class OwnProcess final : public unwind::Target {
public:
  std::optional<uint64_t> read_stack(uint64_t address) override {
    uint64_t word = 0;
    if (!is_readable(address) || !is_readable(address + sizeof word - 1)) return std::nullopt;
    std::memcpy(&word, reinterpret_cast<const void*>(address), sizeof word);
    return word;
  }

  const unwind::FrameRule* rule_at(uint64_t address) override {
    rule_ = enter(address) ? unwind::rule_for(table_, address) : std::nullopt;
    if ((!rule_ || rule_->is_signal_frame) && returns_from_signal(address)) {
      rule_ = unwind::rule_of_signal_return();
    }
    return rule_ ? &*rule_ : nullptr;
  }

  // Generated code belongs to no object, and shows itself only by the call that it made.
  bool is_code(uint64_t address) override {
    if (enter(address)) return true;
    const auto ends_call = [&](uint64_t end) {
      return processor::ends_with_call(code_before(end).value_or(0));
    };
    return ends_call(address) || ends_call(address + 1) || returns_from_signal(address);
  }

  std::optional<uint64_t> code_before(uint64_t address) override {
    return read_stack(address - sizeof address).value_or(0);
  }

  bool is_entry_point(uint64_t address) override {
    return enter(address) && object_->is_entry_point(address);
  }

private:
  // A return address is looked up by the byte before it.
  bool returns_from_signal(uint64_t address) {
    return processor::starts_with_signal_return(read_stack(address + 1).value_or(0));
  }

  bool enter(uint64_t address) {
    if (object_ && object_->contains(address)) return true;
    object_ = LoadedObject::at(address);
    if (object_) table_ = object_->frame_table();
    return object_.has_value();
  }

  bool is_readable(uint64_t address) {
    const uint64_t page = align_down(address, page_size);
    if (page != readable_page_ && !freestanding::is_readable(page)) return false;
    readable_page_ = page;
    return page != 0;
  }

  std::optional<LoadedObject> object_;
  unwind::FrameTable table_;
  std::optional<unwind::FrameRule> rule_;
  uint64_t readable_page_ = 0;
};

}  // namespace

unwind::Walk walk_own_stack(const unwind::Registers& registers, std::span<uint64_t> frames) {
  OwnProcess process;
  return unwind::walk(process, registers, frames);
}

unwind::Registers registers_of(const ucontext_t& context) {
  processor::RegisterValues values;
  for (unsigned number = 0; number < values.size(); ++number)
    values[number] = processor::register_in(context, number);
  return unwind::Registers(values);
}

}  // namespace tally::profiler
