#include "engine/translate/trace_emitter.h"

#include <algorithm>

#include "engine/calls/context_tree.h"
#include "engine/calls/inlined_calls.h"
#include "engine/translate/context_emitter.h"
#include "engine/translate/counters.h"
#include "engine/translate/indirect_sites.h"
#include "engine/translate/instruction_emitter.h"
#include "engine/translate/trace_log.h"

namespace tally::engine {

using namespace x86;

namespace {

MissSlots miss_slots;

// Lays the program's instructions out along the plan's path. Instruments add their own code, and
// all counting is left to the edges.
class TraceEmitter {
public:
  TraceEmitter(Assembler& a, const TracePlan& plan, uint32_t number)
      : a_(a),
        plan_(plan),
        mode_{plan.is_counting()},
        number_(number),
        trace_(store.traces[number]),
        instruments_(mode_.is_simulating() ? instruments() : std::span<Instrument* const>()) {}

  void emit() {
    for (Instrument* instrument : instruments_) instrument->begin_trace(a_, miss_slots);
    for (const PlannedBlock& block : plan_.blocks()) {
      block_ = &block;
      record_ = &store.blocks.add({.start = block.start(),
                                   .inlined = block.inlined,
                                   .step_count = static_cast<uint8_t>(block.instructions.size()),
                                   .counted_steps = counted_});
      emit_block();
    }
  }

private:
  uint16_t offset() const { return a_.position() - store.at(trace_.body); }
  bool is_last_block() const { return block_ == &plan_.blocks().back(); }
  Moment moment_of(size_t index) const {
    return {*block_, index, first_of_block_ + index, first_of_block_ + index - counted_};
  }

  // Of the path up to the end of the block.
  Exit exit_by(const Way& way) const {
    return {.way = way,
            .trace = number_,
            .inlined = block_->still_inlined,
            .start = counted_,
            .end = static_cast<uint8_t>(first_of_block_ + block_->instructions.size()),
            .lent = trace_.lent};
  }

  uint16_t live_flags_after_block() const {
    const PlannedBlock& block = *block_;
    if (block.is_guarded || block.frees_flags) return 0;
    if (block.other_way.kind != WayKind::none || block.way.kind > WayKind::call)
      return status_flags;
    return live_flags_at(block.way.target, block.calls_after(), status_flags,
                         keeps_flags_for_faults(!plan_.is_hot()));
  }

  void find_dead_flags() {
    const bool keeps_for_faults = keeps_flags_for_faults(!plan_.is_hot());
    uint16_t live = plan_.is_volatile() ? status_flags : live_flags_after_block();
    size_t index = block_->instructions.size();
    are_flags_dead_[index] = live == 0;
    while (index-- > 0) {
      live = live_flags_before(*block_->instructions[index].shape, live, keeps_for_faults);
      are_flags_dead_[index] = live == 0;
    }
    if (block_->is_guarded) are_flags_dead_[block_->instructions.size() - 1] = true;
  }

  void catch_up(bool are_flags_dead) const {
    for (Instrument* instrument : instruments_) instrument->catch_up(are_flags_dead);
  }

  // Leaves for the engine if the code is no longer what was translated.
  void emit_code_check() {
    const uint32_t exit = add_exit({.way = {.target = block_->start(), .kind = WayKind::stale},
                                    .trace = number_,
                                    .lent = trace_.lent,
                                    .is_counted = true,
                                    .has_saved_flags = true});
    const uint8_t* bytes = block_->instructions.front().bytes;
    const auto size = static_cast<int64_t>(block_->last().end() - block_->start());
    emit_spill_rax_and_flags(a_);
    a_.mov(place::rcx, rcx);
    a_.mov_constant(rcx, block_->start());
    // In aligned pieces, since the program may have switched alignment checks on.
    for (int64_t done = 0, part = 0; done < size; done += part) {
      part = (block_->start() + done) % 4 == 0 && size - done >= 4 ? 4 : 1;
      a_.encode(part == 4 ? 0x81 : 0x80, static_cast<uint8_t>(Alu::cmp), at(rcx, done), dword);
      a_.copy(bytes + done, part);
      a_.jump_if(Condition::not_equal, store.at(store.exits[exit].stub));
    }
    a_.mov(rcx, place::rcx);
    emit_restore_flags(a_);
    a_.mov(rax, place::rax);
  }

  Step& begin_step(const PlacedInstruction& instruction) {
    const Flow flow = instruction->flow;
    // A trace that began after a load of the stack pointer would not know of it.
    bool is_boundary = !(has_loaded_stack_ && block_->way.kind == WayKind::transfer);
    has_loaded_stack_ |= instruction->special == Special::loads_stack_pointer;
    for (const Instrument* instrument : instruments_) is_boundary &= !instrument->is_behind();
    const AccessCounts counts = fixed_accesses(*instruction.shape);
    return store.steps.add(
        {.offset = offset(),
         .length = instruction->length,
         .scratch = no_register,
         .is_boundary = is_boundary,
         .is_repeated = instruction->special == Special::repeated_string,
         .is_conditional = flow == Flow::branch || flow == Flow::counted_branch,
         .is_indirect = flow == Flow::indirect_jump || flow == Flow::indirect_call,
         .is_other_branch =
             counts_all_branches && (flow == Flow::jump || flow == Flow::call || flow == Flow::ret),
         .reads = counts.reads,
         .writes = counts.writes});
  }

  void emit_plain(const PlacedInstruction& instruction, Step& step) {
    const RegisterSet borrowed = instruction->registers & mode_.taken() & ~trace_.lent;
    step.borrows_ticks = (borrowed & bit(ticks_register)) != 0;
    if (borrowed != 0) emit_lending(a_, mode_, 0, borrowed);
    emit_instruction(a_, instruction, mode_.taken(), step);
    if (borrowed != 0) emit_lending(a_, mode_, borrowed, 0, instruction->written_registers);
  }

  void emit_block() {
    const PlannedBlock& block = *block_;
    const size_t count = block.instructions.size();
    const bool engine_runs_last =
        block.way.kind >= WayKind::syscall && block.way.kind != WayKind::client_request;
    const bool is_last_plain =
        (block.flow() == Flow::next || block.flow() == Flow::trap) && !engine_runs_last;
    has_loaded_stack_ = false;
    if (!instruments_.empty()) find_dead_flags();

    for (size_t index = 0; index < count; ++index) {
      const bool is_last = index + 1 == count;
      Step& step = begin_step(block.instructions[index]);
      if (first_of_block_ + index == 0 && plan_.is_volatile()) emit_code_check();
      if (is_last && block.is_guarded && block.flow() != Flow::ret) emit_indirect_guard(step);
      for (Instrument* instrument : instruments_)
        instrument->before(moment_of(index), are_flags_dead_[index]);
      if (is_last && !is_last_plain) {
        emit_transfer(step);
        break;
      }
      emit_plain(block.instructions[index], step);
      for (Instrument* instrument : instruments_) instrument->after(moment_of(index));
      if (is_last) catch_up(are_flags_dead_[count]);
    }
    if (block.way.is_indirect()) return;
    if (is_last_block()) return emit_last_exit();
    if (block.way.enters_function()) emit_inlined_call((&block)[1].inlined);
    first_of_block_ += count;
  }

  void emit_last_exit() {
    trace_.code_size = offset();
    Exit exit = exit_by(block_->way);
    // The target of a guarded jump is logged with the path.
    exit.is_guarded_jump = block_->is_guarded && block_->way.jumps;
    exit.has_lost_flags = block_->is_guarded;
    exit.is_hot = plan_.is_hot() && !block_->is_unusual_return;
    trace_.last_exit = emit_exit(a_, exit);
  }

  // What the block's last instruction does, short of going anywhere.
  void emit_transfer(Step& step) {
    const PlacedInstruction& last = block_->last();
    if (block_->way.is_indirect()) return emit_indirect(step);
    catch_up(!instruments_.empty() && are_flags_dead_[block_->instructions.size() - 1]);
    switch (last->flow) {
      case Flow::branch:
      case Flow::counted_branch:
        return emit_branch();
      case Flow::transaction:
        // Translated code is too long for a hardware transaction, so each one aborts at once.
        return a_.mov_constant(rax, 0);
      case Flow::call:
        return emit_push_address(a_, last.end());
      case Flow::ret:
        return emit_ret();
      case Flow::indirect_call:
        emit_push_address(a_, last.end());
        [[fallthrough]];
      case Flow::indirect_jump:
        return finish_indirect(block_->way.target);
      default:
        return;
    }
  }

  void emit_branch() {
    const PlacedInstruction& branch = block_->last();
    const Exit side = exit_by(block_->other_way);
    const bool leaves_if_taken = side.way.jumps;
    const Condition leaving = leaves_if_taken ? branch.condition() : opposite(branch.condition());
    const bool is_watched = std::ranges::any_of(instruments_, &Instrument::watches_branches);
    if (branch->flow == Flow::branch && !is_watched) {
      record_->side_exit = emit_exit_if(a_, leaving, side);
      return;
    }
    Label stays;
    if (branch->flow == Flow::branch) {
      stays = a_.skip_if(opposite(leaving));
    } else {
      if (branch->has_32_bit_address) a_.raw(0x67);
      stays = a_.short_jump(branch->opcode);
      if (leaves_if_taken) a_.bind(std::exchange(stays, a_.skip()));
    }
    emit_outcome(side.way);
    record_->side_exit = emit_exit(a_, side);
    a_.bind(stays);
    emit_outcome(block_->way);
  }

  void emit_outcome(const Way& way) {
    for (Instrument* instrument : instruments_) {
      if (!instrument->watches_branches()) continue;
      const bool are_flags_dead =
          !plan_.is_volatile() && live_flags_at(way.target, {block_->inlined}, status_flags,
                                                keeps_flags_for_faults(!plan_.is_hot())) == 0;
      instrument->on_branch(moment_of(block_->instructions.size() - 1), way.jumps, are_flags_dead);
    }
  }

  void emit_ret() {
    if (!block_->is_guarded) return;
    const uint64_t target = block_->way.target;
    Exit unexpected = exit_by({.site = block_->way.site, .kind = WayKind::ret});
    unexpected.inlined = block_->inlined;
    a_.alu_constant(Alu::cmp, at(rsp), static_cast<int32_t>(target), dword);
    emit_exit_if(a_, Condition::not_equal, unexpected);
    a_.lea(rsp, at(rsp, sizeof target));
    emit_context_change(false, [&] {
      const InlinedCall& call = inlined_info(call_returned_from(block_->inlined));
      emit_leave_context(a_, place::inlined_context(call.depth));
    });
  }

  // If it fails, the branch is run again by a trace that begins with it.
  void emit_indirect_guard(Step& step) {
    catch_up(true);
    Exit exit = exit_by({.target = block_->last().address, .kind = WayKind::local});
    exit.inlined = block_->inlined;
    --exit.end;
    exit.leaves = false;
    exit.is_hot = exit.has_lost_flags = true;
    emit_target_guard(a_, block_->last(), mode_, block_->way.target, exit, step);
  }

  void emit_indirect(Step& step) {
    const PlacedInstruction& last = block_->last();
    emit_load_target(a_, last, mode_, trace_.lent, step);
    if (last->flow == Flow::indirect_call) emit_push_address(a_, last.end());
    block_->frees_flags ? a_.mov(place::rax, rax) : emit_spill_rax_and_flags(a_);
    catch_up(true);
    finish_indirect(0);
    Exit exit = exit_by(block_->way);
    exit.has_lost_flags = block_->frees_flags;
    exit.has_saved_flags = !block_->frees_flags;
    trace_.last_exit =
        exit.way.kind == WayKind::transfer ? emit_exit(a_, exit) : emit_lookup(a_, exit);
    trace_.code_size = offset();
  }

  void finish_indirect(uint64_t target) {
    for (Instrument* instrument : instruments_)
      instrument->on_indirect_branch(moment_of(block_->instructions.size() - 1), target);
    if (block_->inlined == block_->still_inlined) return;
    emit_context_change(false, [&] {
      if (target == 0) a_.mov(rax, place::rax);
      emit_leave_context(a_, place::inlined_context(inlined_info(block_->inlined).depth));
    });
  }

  void emit_inlined_call(InlinedId inlined) {
    const InlinedCall& call = inlined_info(inlined);
    if (!call.is_stub) {
      Exit real_call = exit_by(block_->way);
      real_call.has_lost_flags = true;
      a_.alu_constant(Alu::cmp, in_gs(arc_info(call.arc).function), 0, dword);
      emit_exit_if(a_, call.is_outermost ? Condition::not_equal : Condition::equal, real_call);
      if (!call.is_tail_call()) a_.mov(place::inlined_stack_pointer(call.depth), rsp);
    }
    emit_context_change(call.is_stub && !(block_ + 1)->frees_flags, [&] {
      const Mem saved = place::inlined_context(call.depth);
      emit_enter_context(a_, context_key(call.arc, call.is_tail_call()), &saved);
    });
  }

  // The path so far is counted first, so that contexts and counts agree whenever the thread dies.
  template <typename Emit>
  void emit_context_change(bool are_flags_live, Emit emit_change) {
    if (!mode_.is_counting || !keeps_contexts()) return;
    const Exit so_far = exit_by({});
    const RegisterSet lent = trace_.lent & ~bit(ticks_register);
    emit_save_flags_if(a_, are_flags_live);
    emit_lending(a_, mode_, trace_.lent, lent);
    if (so_far.end != counted_) {
      const recording::Path path{trace_.record, counted_, so_far.end};
      emit_count_so_far(a_, path, progress_of(&store.steps[trace_.first_step], path));
      counted_ = so_far.end;
    }
    emit_change();
    emit_lending(a_, mode_, lent, trace_.lent);
    emit_restore_flags_if(a_, are_flags_live);
  }

  Assembler& a_;
  const TracePlan& plan_;
  const Mode mode_;
  const uint32_t number_;
  Trace& trace_;
  const std::span<Instrument* const> instruments_;

  const PlannedBlock* block_ = nullptr;
  TraceBlock* record_ = nullptr;
  size_t first_of_block_ = 0;  // the number of its first instruction in the trace
  uint8_t counted_ = 0;        // how many of the trace's instructions are counted by now
  bool has_loaded_stack_ = false;
  bool are_flags_dead_[TracePlan::longest_block + 1];  // before each instruction, and at the end
};

uint32_t extent_of(const TracePlan& plan) {
  uint32_t extent = 0;
  for (const PlannedBlock& block : plan.blocks()) {
    if (plan.is_hot()) {
      // It may also rely on the flags being dead at the target.
      extent |= module_bit(block.place.module);
      if (block.is_guarded) extent |= module_bit(locate(block.way.target).module);
    } else if (block.inlined == 0) {
      extent = block.last().end() - plan.blocks().front().start();
    }
  }
  return extent;
}

}  // namespace

uint32_t emit_trace(CodeArea& area, const TracePlan& plan) {
  const uint32_t number = store.traces.size();
  Trace& trace = store.traces.add({.start = plan.blocks().front().start(),
                                   .inlined = plan.blocks().front().inlined,
                                   .extent = extent_of(plan),
                                   .body = store.offset_of(area.code.position()),
                                   .record = next_trace_record(),
                                   .first_step = store.steps.size(),
                                   .first_block = store.blocks.size(),
                                   .lent = plan.lent(),
                                   .block_count = static_cast<uint8_t>(plan.blocks().size()),
                                   .is_counting = plan.is_counting(),
                                   .is_hot = plan.is_hot(),
                                   .needs_flags = plan.needs_flags()});
  miss_slots.first = next_miss_slot();
  miss_slots.count = 0;
  TraceEmitter(area.code, plan, number).emit();
  if (plan.is_counting())
    log_trace(plan, {&store.blocks[trace.first_block], trace.block_count}, miss_slots);
  area.traces.add(number);
  return number;
}

}  // namespace tally::engine
