#include "engine/translate/trace_emitter.h"

#include <algorithm>

#include "engine/sim/sim_emitter.h"
#include "engine/translate/block_log.h"
#include "engine/translate/call_emitter.h"
#include "engine/translate/instruction_emitter.h"
#include "engine/translate/places.h"

namespace tally::engine {

using namespace x86;

namespace {

// Emits one trace. Each block adds its length to r11 and one to its counter, the latter where the
// flags are dead if there is such a place.
class TraceEmitter {
public:
  TraceEmitter(const CodeRegion& region, bool is_counting)
      : region_(region),
        is_counting_(is_counting),
        is_simulating_(takes_scratch_registers(is_counting)),
        taken_(bit(ticks_register) | (is_simulating_ ? bit(scratch_a) | bit(scratch_b) : 0)),
        body_(a_.position()) {}

  void emit(std::span<const PlannedBlock> blocks) {
    Slot counter = is_counting_ ? new_counter() : 0;
    for (const PlannedBlock& block : blocks) {
      block_ = &block;
      record_ = &store.blocks.add({.counter = counter,
                                   .step_count = static_cast<uint8_t>(block.own_count()),
                                   .plt_instructions = static_cast<uint8_t>(block.plt_count)});
      // An empty block counts a branch's fall-through, and after a call has nothing to count.
      const bool has_next =
          &block != &blocks.back() && (is_branch() || !(&block)[1].instructions.empty());
      counter = is_counting_ && has_next ? new_counter() : 0;
      related_ = is_branch() ? counter : 0;
      emit_block(&block == &blocks.front());
      if (is_counting_) log_block(region_, block, record_->counter, related_, simulation_.misses());
    }
  }

private:
  uint16_t offset() const { return a_.position() - body_; }
  bool is_branch() const {
    return block_->flow() == Flow::branch || block_->flow() == Flow::counted_branch;
  }
  bool will_spill_flags() const {
    const Flow flow = block_->flow();
    return flow == Flow::ret || flow == Flow::indirect_call || flow == Flow::indirect_jump ||
           block_->plt_count != 0;
  }
  bool are_flags_live_at(uint64_t address) const { return live_flags_at(region_, address) != 0; }

  uint16_t live_flags_after_block() const {
    switch (block_->flow()) {
      case Flow::next:
        return live_flags_at(region_, block_->end());
      case Flow::jump:
      case Flow::call:
        return live_flags_at(region_, block_->last().branch_target());
      default:
        return status_flags;
    }
  }

  // Looking beyond the block costs time, so it is done only if that can help.
  void find_dead_flags() {
    const uint16_t needed = is_simulating_ ? status_flags : status_flags & ~carry_flag;
    const auto analyze = [&](uint16_t live) {
      size_t index = block_->own_count();
      bool found = are_flags_dead_[index] = (live & needed) == 0;
      while (index-- > 0) {
        live = live_flags_before(*block_->instructions[index].shape, live);
        found |= are_flags_dead_[index] = (live & needed) == 0;
      }
      return found;
    };
    if (is_simulating_ || !analyze(status_flags)) analyze(live_flags_after_block());
  }

  // `scratch` is free; none means that the flags are.
  void emit_counter(Reg scratch = no_register) {
    if (!is_counter_due_) return;
    is_counter_due_ = false;
    const Mem counter = in_gs(record_->counter);
    scratch == no_register ? a_.inc(counter) : emit_add_through(a_, scratch, counter, 1);
    if (is_simulating_) simulation_.emit_fixed_counts(scratch, *record_);
    record_->counted_at = offset();
  }

  void emit_counter_keeping_flags() {
    if (!is_counter_due_) return;
    if (is_simulating_) return emit_counter(scratch_a);
    a_.mov(place::rax, rax);
    emit_counter(rax);
    a_.mov(rax, place::rax);
  }

  void emit_spill_and_count() {
    emit_spill_rax_and_flags(a_);
    emit_counter();
    simulation_.emit_deferred(true);
  }

  // Leaves for the engine if the code is no longer what was translated.
  void emit_code_check() {
    const uint32_t exit = add_exit({.target = block_->start,
                                    .detail = store.traces.size(),
                                    .kind = ExitKind::stale,
                                    .is_counting = is_counting_});
    const uint8_t* bytes = block_->instructions.front().bytes;
    const auto size = static_cast<int64_t>(block_->end() - block_->start);
    emit_spill_rax_and_flags(a_);
    a_.mov(place::rcx, rcx);
    a_.mov_constant(rcx, block_->start);
    // In aligned pieces, since the program may have switched alignment checks on.
    for (int64_t done = 0, part = 0; done < size; done += part) {
      part = (block_->start + done) % 4 == 0 && size - done >= 4 ? 4 : 1;
      a_.encode(part == 4 ? 0x81 : 0x80, static_cast<uint8_t>(Alu::cmp), at(rcx, done), dword);
      a_.copy(bytes + done, part);
      a_.jump_if(Condition::not_equal, store.at(store.exits[exit].stub));
    }
    a_.mov(rcx, place::rcx);
    emit_restore_flags(a_);
    a_.mov(rax, place::rax);
  }

  Step& begin_step(size_t index) {
    const PlacedInstruction& instruction = block_->instructions[index];
    const AccessCounts counts = fixed_accesses(*instruction.shape);
    const bool holds_r11 = (lent_ & bit(ticks_register)) != 0;
    // A trace that began after a load of the stack pointer would not know of it.
    const bool awaits_jump = has_loaded_stack_ && block_->flow() == Flow::indirect_jump;
    has_loaded_stack_ |= instruction->special == Special::loads_stack_pointer;
    return store.steps.add({.offset = offset(),
                            .length = instruction->length,
                            .scratch = no_register,
                            .is_boundary = !awaits_jump && !simulation_.has_deferred(),
                            .r11_is_programs_at_start = holds_r11,
                            .is_repeated = instruction->special == Special::repeated_string,
                            .reads = counts.reads,
                            .writes = counts.writes});
  }

  // The program keeps r11 from its first use in the block to its last.
  bool is_r11_needed_after(size_t index, size_t count) const {
    return !is_simulating_ &&
           std::ranges::any_of(block_->instructions.subspan(index + 1, count - index - 1),
                               [](const PlacedInstruction& next) {
                                 return (next->registers & bit(ticks_register)) != 0;
                               });
  }

  void emit_plain(size_t index, size_t plain_count, Step& step) {
    const PlacedInstruction& instruction = block_->instructions[index];
    if (const RegisterSet needed = instruction->registers & taken_ & ~lent_; needed != 0) {
      emit_lend_registers(a_, needed);
      lent_ |= needed;
    }
    step.r11_is_programs_inside = (lent_ & bit(ticks_register)) != 0;
    emit_instruction(a_, instruction, taken_, step);
    if (lent_ == 0) return;
    changed_ |= instruction->written_registers;
    if (is_r11_needed_after(index, plain_count)) return;
    emit_reclaim_registers(a_, std::exchange(lent_, 0), std::exchange(changed_, 0));
  }

  void emit_block(bool is_first) {
    const PlannedBlock& block = *block_;
    const bool engine_runs_last =
        block.service != ExitKind::none && block.service != ExitKind::client_request;
    const bool is_last_plain =
        (block.flow() == Flow::next || block.flow() == Flow::trap) && !engine_runs_last;
    const size_t plain_count = block.own_count() - (is_last_plain ? 0 : 1);
    is_counter_due_ = record_->counter != 0;
    has_loaded_stack_ = false;
    if (is_counter_due_) find_dead_flags();
    simulation_.begin_block(block, is_simulating_);

    Step* step = nullptr;
    for (size_t index = 0; index < block.own_count(); ++index) {
      step = &begin_step(index);
      if (index == 0 && is_first && region_.is_volatile()) emit_code_check();
      if (index == 0 && is_counting_) {
        a_.lea(ticks_register, at(ticks_register, static_cast<int64_t>(block.instructions.size())));
        record_->ticked_at = offset();
      }
      if (is_counter_due_ && are_flags_dead_[index]) emit_counter();
      if (is_simulating_) simulation_.emit_before(index, are_flags_dead_[index]);
      if (index + 1 == block.own_count() && block.flow() == Flow::trap)
        emit_counter_keeping_flags();
      if (index < plain_count) emit_plain(index, plain_count, *step);
      if (is_simulating_) simulation_.emit_after(index);
    }
    if (is_last_plain && is_counter_due_ && are_flags_dead_[plain_count]) emit_counter();
    if (is_simulating_ && !will_spill_flags())
      simulation_.emit_deferred(is_last_plain && are_flags_dead_[plain_count]);
    if (is_last_plain) return emit_fall_through();
    emit_ending(*step);
  }

  void emit_exit(const Exit& exit) {
    emit_exit(exit, 1, [&] { a_.jmp(a_.position()); });
  }

  template <typename EmitBranch>
  void emit_exit(Exit exit, size_t opcode_size, EmitBranch emit_branch) {
    align_for_patching(a_, opcode_size);
    emit_branch();
    exit.link = store.offset_of(a_.position()) - 4;
    exit.is_counting = is_counting_;
    redirect(exit.link, store.at(store.exits[add_exit(exit)].stub));
  }

  void emit_fall_through() {
    emit_counter_keeping_flags();
    const ExitKind kind = block_->service == ExitKind::none ? ExitKind::next : block_->service;
    emit_exit({.target = block_->end(), .kind = kind});
  }

  void emit_ending(Step& step) {
    const PlacedInstruction& last = block_->last();
    if (block_->plt_count != 0) return emit_indirect(block_->instructions.back(), step);
    switch (last->flow) {
      case Flow::call:
        return emit_call(step);
      case Flow::indirect_call:
      case Flow::indirect_jump:
        return emit_indirect(last, step);
      case Flow::ret:
        return emit_ret();
      default:
        break;
    }
    emit_counter_keeping_flags();
    if (is_branch()) return emit_branch();
    if (block_->service != ExitKind::none) {
      emit_exit({.target = last.end(),
                 .site = last.address,
                 .detail = record_->counter,
                 .kind = block_->service,
                 .instruction = static_cast<uint8_t>(block_->own_count() - 1)});
      return;
    }
    // Translated code is too long for a hardware transaction, so each one aborts at once.
    if (last->flow == Flow::transaction) a_.mov_constant(rax, 0);
    emit_exit({.target = last.branch_target(), .site = last.address, .kind = ExitKind::jump});
  }

  void emit_branch() {
    const PlacedInstruction& branch = block_->last();
    const Exit taken{
        .target = branch.branch_target(), .site = branch.address, .kind = ExitKind::jump};
    const bool is_predicted = is_simulating_ && settings.simulates_branches;
    if (branch->flow == Flow::branch && !is_predicted) {
      emit_exit(taken, 2, [&] { a_.jump_if(branch.condition(), a_.position()); });
      return;
    }
    Label is_not_taken;
    if (branch->flow == Flow::branch) {
      is_not_taken = a_.skip_if(opposite(branch.condition()));
    } else {
      if (branch->has_32_bit_address) a_.raw(0x67);
      const Label is_taken = a_.short_jump(branch->opcode);
      is_not_taken = a_.skip();
      a_.bind(is_taken);
    }
    if (is_predicted) simulation_.emit_branch_outcome(true, are_flags_live_at(taken.target));
    emit_exit(taken);
    a_.bind(is_not_taken);
    if (is_predicted) simulation_.emit_branch_outcome(false, are_flags_live_at(branch.end()));
  }

  void emit_call(Step& step) {
    const PlacedInstruction& call = block_->last();
    const uint64_t target = call.branch_target();
    a_.mov(place::rax, rax);
    emit_counter(rax);
    if (target == call.end()) {
      // The idiom for reading the program counter, which no return follows.
      step.scratch = rax;
      a_.mov(place::rcx, rax);
      a_.mov_constant(rax, target);
      a_.push(rax);
      return a_.mov(rax, place::rax);
    }
    const Slot arc = arc_from(call.address, call.end(), function_at(target));
    const Slot function = arc_info(arc).function;
    if (!function_info(function).is_plt) related_ = arc;
    step.is_call = true;
    emit_call_setup(a_, {call.end(), arc});
    emit_exit({.target = target, .site = call.address, .detail = arc, .kind = ExitKind::call}, 1,
              [&] { a_.call(a_.position()); });
    emit_continuation_of({call.end(), arc, function});
  }

  void emit_continuation_of(const CallSite& call) {
    const CodeOffset guard = emit_continuation(a_, call, are_flags_live_at(call.return_address));
    record_->guard = store.at(guard) - body_;
  }

  // `branch` is the block's last instruction, or the jump of the PLT stub that that leads to.
  void emit_indirect(const PlacedInstruction& branch, Step& step) {
    const PlacedInstruction& last = block_->last();
    const bool is_call = last->flow == Flow::call || last->flow == Flow::indirect_call;
    emit_load_target(a_, branch, taken_, step);
    emit_spill_and_count();
    if (is_simulating_) simulation_.emit_indirect_outcome();
    if (!is_call && (block_->follows_stack_load || region_.is_plt(last.address))) {
      emit_exit({.site = last.address, .kind = ExitKind::transfer});
      return;
    }
    auto& site = *static_cast<IndirectSite*>(store.allocate_data(sizeof(IndirectSite)));
    site.exit = add_exit({.target = last.end(),
                          .site = last.address,
                          .detail = store.offset_of(&site),
                          .kind = is_call ? ExitKind::indirect_call : ExitKind::indirect_jump,
                          .is_counting = is_counting_,
                          .instruction = static_cast<uint8_t>(block_->plt_count)});
    site.only_entry = address_of(store.at(store.exits[site.exit].stub));
    site.table = address_of(&site.only_entry);
    step.is_call = is_call;
    emit_edge_lookup(a_, site, is_call);
    if (is_call) emit_continuation_of({last.end()});
  }

  void emit_ret() {
    const auto popped = static_cast<uint16_t>(block_->last().immediate());
    a_.pop(place::target);
    if (popped != 0) a_.lea(rsp, at(rsp, popped));
    emit_spill_and_count();
    popped != 0 ? a_.jmp(return_to_engine) : emit_return(a_);
  }

  Assembler& a_ = store.hot;
  const CodeRegion& region_;
  const bool is_counting_;
  const bool is_simulating_;
  const RegisterSet taken_;
  const uint8_t* const body_;
  SimEmitter simulation_{a_};

  const PlannedBlock* block_ = nullptr;
  TraceBlock* record_ = nullptr;
  Slot related_ = 0;
  bool is_counter_due_ = false;
  bool has_loaded_stack_ = false;
  RegisterSet lent_ = 0;
  RegisterSet changed_ = 0;
  bool are_flags_dead_[TracePlan::longest_block + 1];  // before each instruction, and at the end
};

}  // namespace

Trace& emit_trace(const TracePlan& plan, bool is_counting) {
  const auto blocks = plan.blocks();
  Trace trace{.start = blocks.front().start,
              .size = static_cast<uint32_t>(blocks.back().end() - blocks.front().start),
              .body = store.offset_of(store.hot.position()),
              .first_step = store.steps.size(),
              .first_block = store.blocks.size(),
              .block_count = static_cast<uint8_t>(blocks.size()),
              .is_counting = is_counting};
  TraceEmitter(plan.region(), is_counting).emit(blocks);
  trace.code_size = store.offset_of(store.hot.position()) - trace.body;
  return store.traces.add(trace);
}

}  // namespace tally::engine
