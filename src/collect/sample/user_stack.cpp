#include "collect/sample/user_stack.h"

#include <array>

#include "base/text.h"
#include "collect/sample/hidden_caller.h"
#include "processor/frames.h"
#include "unwind/walk.h"

namespace tally {
namespace {

constexpr size_t deepest_stack = 4096;

class SampledProcess final : public unwind::Target {
public:
  SampledProcess(const AddressSpace& space, unwind::StackMemory& memory)
      : space_(space), memory_(memory) {}

  bool met_unknown_code() const { return met_unknown_code_; }

  const AddressSpace::Mapping* mapping_at(uint64_t address) {
    if (last_ == nullptr || address < last_->start || address >= last_->end) {
      last_ = space_.find(address);
    }
    met_unknown_code_ |= last_ == nullptr;
    return last_;
  }

  std::optional<uint64_t> read_stack(uint64_t address) override {
    return memory_.read_stack(address);
  }

  const unwind::FrameRule* rule_at(uint64_t address) override {
    const auto* mapping = mapping_at(address);
    if (mapping == nullptr) return nullptr;
    if (!mapping->file->is_generated()) callee_ = mapping->file;
    return mapping->file->rule_at(address - mapping->bias);
  }

  bool is_code(uint64_t address) override { return mapping_at(address) != nullptr; }

  std::optional<uint64_t> code_before(uint64_t address) override {
    const auto* mapping = space_.find(address - 1);
    return mapping != nullptr ? mapping->file->code_before(address - mapping->bias) : std::nullopt;
  }

  bool is_entry_point(uint64_t address) override {
    const auto* mapping = mapping_at(address);
    return mapping != nullptr && mapping->file->is_entry_point(address - mapping->bias);
  }

  std::optional<processor::FrameShape> infer_frame(uint64_t address) override {
    const auto* mapping = mapping_at(address);
    return mapping != nullptr ? mapping->file->inferred_frame(address - mapping->bias)
                              : std::nullopt;
  }

  // With -X perf, CPython calls each function through a stub of its own, which only
  // aligns the stack and keeps no frame pointer.
  std::optional<processor::FrameShape> recognise_frame(uint64_t address, uint64_t sp) override {
    if (processor::has_link_register) return std::nullopt;  // there it keeps one
    const auto* mapping = mapping_at(address);
    if (mapping == nullptr || !mapping->file->is_generated()) return std::nullopt;
    processor::FrameShape stub = processor::frame_at_entry;
    stub.size = processor::stack_alignment;
    const uint64_t back = read_stack(sp + stub.size + processor::return_address_offset).value_or(0);
    const auto* caller = space_.find(back);
    if (caller == nullptr || (callee_ != nullptr && callee_ != caller->file)) return std::nullopt;
    const std::string_view name = base_name(caller->file->path());
    if (!name.starts_with("python") && !name.starts_with("libpython")) return std::nullopt;
    return stub;
  }

  // /proc does not give a sleeping thread's frame pointer. The prologue says where the return
  // address is at the nearest; stack arguments and alloca put it farther.
  std::optional<uint64_t> find_cfa(uint64_t address, uint64_t sp) override {
    constexpr uint64_t farthest = 1 << 20;
    const unwind::FrameRule* rule = rule_at(address);
    if (rule == nullptr) return std::nullopt;
    const uint64_t function = address - rule->offset_in_function;
    const unwind::RegisterRule& saved = rule->registers[unwind::program_counter];
    const int64_t slot = saved.kind == unwind::RegisterRule::at_offset
                             ? saved.operand
                             : processor::return_address_offset;
    const uint64_t nearest =
        sp + processor::frame_at_entry.size +
        processor::fixed_frame_size(code_at(function, processor::longest_prologue));
    for (uint64_t end = nearest; end < nearest + farthest; end += sizeof end) {
      const auto word = read_stack(end + slot);
      if (!word) break;
      if (end % processor::stack_alignment == 0 &&
          may_return_to(processor::without_signature(*word), end == nearest ? 0 : function)) {
        return end;
      }
    }
    return std::nullopt;
  }

  // Fills in the link register, if it is unknown and the innermost frame needs it.
  unwind::Registers with_link(unwind::Registers registers) {
    if (!processor::has_link_register || registers.get(processor::return_register))
      return registers;
    const unwind::FrameRule* rule = rule_at(registers.pc());
    if (rule == nullptr || rule->cfa.base != unwind::stack_pointer ||
        rule->registers[unwind::program_counter].kind != unwind::RegisterRule::in_register) {
      return registers;
    }
    const auto code = [this](uint64_t address, size_t size) { return code_at(address, size); };
    registers.set(processor::return_register,
                  find_hidden_return(*this, code, registers.pc() - rule->offset_in_function,
                                     registers.sp() + rule->cfa.operand));
    return registers;
  }

private:
  std::string code_at(uint64_t address, size_t size) {
    const auto* mapping = space_.find(address);
    return mapping != nullptr ? mapping->file->bytes_at(address - mapping->bias, size) : "";
  }

  // Whether `address` follows a call: any call if `function` is 0, and otherwise one that can be
  // seen to reach it, since dead return addresses litter a frame.
  bool may_return_to(uint64_t address, uint64_t function) {
    const auto code = code_before(address);
    if (!code || !processor::ends_with_call(*code)) return false;
    return function == 0 || processor::target_of_call(*code, address) == function;
  }

  const AddressSpace& space_;
  unwind::StackMemory& memory_;
  const AddressSpace::Mapping* last_ = nullptr;
  const CodeFile* callee_ = nullptr;  // of the latest frame that was not generated
  bool met_unknown_code_ = false;
};

void continue_by_links(SampledProcess& process, std::span<const uint64_t> links,
                       std::span<uint64_t> frames, unwind::Walk& walk) {
  constexpr size_t longest_chain = 126;  // kernel.perf_event_max_stack, less the first address
  const bool is_whole = links.size() < longest_chain;
  for (const uint64_t address : frames.first(walk.depth)) {
    if (!links.empty() && links.front() == address + 1) links = links.subspan(1);
  }
  if (links.empty() || walk.depth + links.size() > frames.size()) return;
  for (const uint64_t& address : links) {
    const bool may_be_made_up = &address == &links.back() && process.is_code(address);
    if (!may_be_made_up && !processor::ends_with_call(process.code_before(address).value_or(0)))
      return;
  }
  for (const uint64_t address : links) frames[walk.depth++] = address - 1;
  walk.reached_root = is_whole;
}

}  // namespace

UserStack unwind_user_stack(const AddressSpace& space, const unwind::Registers& registers,
                            unwind::StackMemory& memory, std::span<const uint64_t> linked_returns) {
  SampledProcess process(space, memory);
  std::array<uint64_t, deepest_stack> addresses;
  std::array<uint64_t, deepest_stack> stack_pointers;
  unwind::Walk walk = unwind::walk(process, process.with_link(registers), addresses,
                                   unwind::Start::interrupted, stack_pointers);
  const size_t unwound = walk.depth;
  if (walk.stopped_at_switch) continue_by_links(process, linked_returns, addresses, walk);
  UserStack stack{.is_cut = !walk.reached_root};
  stack.frames.reserve(walk.depth);
  for (const uint64_t address : std::span(addresses).first(walk.depth)) {
    const auto* mapping = process.mapping_at(address);
    stack.frames.push_back({mapping != nullptr ? *mapping : AddressSpace::Mapping{}, address});
  }
  for (size_t depth = 0; depth < unwound; ++depth) stack.frames[depth].sp = stack_pointers[depth];
  stack.met_unknown_code = process.met_unknown_code();
  return stack;
}

// What seems a larger frame is the gap between two stacks, as below a signal handler's.
const UserStack::Frame* UserStack::frame_around(uint64_t address) const {
  constexpr uint64_t largest_frame = 8 << 20;
  for (size_t depth = 0; depth + 1 < frames.size(); ++depth) {
    const uint64_t start = frames[depth].sp;
    const uint64_t end = frames[depth + 1].sp;
    if (start <= address && address < end && end - start <= largest_frame) return &frames[depth];
  }
  return nullptr;
}

}  // namespace tally
