// The branch predictor has 16,384 two-bit counters, indexed by the last seven outcomes and seven
// bits of the branch's address, and 512 last targets for indirect branches, indexed by address.
// Returns are always predicted.

#include "engine/sim/instruments.h"
#include "engine/translate/places.h"

namespace tally::engine {

using namespace x86;
using namespace recording;

namespace {

constexpr int history_bits = 7;
constexpr int32_t branch_counters = thread_area::branch_predictor;
constexpr int32_t branch_targets = branch_counters + (1 << 2 * history_bits);
constexpr uint64_t branch_target_count = 512;

class PredictorInstrument final : public Instrument {
public:
  void before(const Moment& /*moment*/, bool /*are_flags_dead*/) override { mispredictions_ = 0; }
  bool watches_branches() const override { return true; }
  void on_branch(const Moment& moment, bool is_taken, bool are_flags_dead) override;
  void on_indirect_branch(const Moment& moment, uint64_t target) override;

private:
  Slot mispredictions_ = 0;  // for both sides of the branch
};

void PredictorInstrument::on_branch(const Moment& moment, bool is_taken, bool are_flags_dead) {
  constexpr Mem history = place::in_thread(offsetof(Thread, branch_history));
  if (mispredictions_ == 0)
    mispredictions_ = slots_->take(moment.number, {conditional_mispredictions});
  // The history is doubled, so that a byte holds just its seven bits; odd addresses fill the gaps.
  const auto address = static_cast<int64_t>(moment.instruction().address % (1 << history_bits));
  const Mem counter = in_gs(branch_counters + address / 2 * 256 + address % 2, scratch_b);
  const auto with_counter = [&](Assembler& a, Alu op, uint8_t value) {
    a.encode(0x80, static_cast<uint8_t>(op), counter, dword);
    a.raw(value);
  };
  if (!are_flags_dead) {
    code_->mov(place::rax, rax);
    code_->flags_to_ax();
  }
  // Most branches find their counter already at its end.
  code_->movzx_byte(scratch_b, history);
  with_counter(*code_, Alu::cmp, is_taken ? 3 : 0);
  code_->jump_if(Condition::not_equal, store.cold.position());

  Assembler& cold = store.cold;
  with_counter(cold, Alu::cmp, 2);
  if (!is_taken) cold.raw(0xf5);  // cmc
  cold.alu(Alu::sbb, scratch_a, scratch_a);
  with_counter(cold, is_taken ? Alu::add : Alu::sub, 1);
  cold.alu(Alu::sub, in_gs(mispredictions_), scratch_a);
  cold.alu(Alu::sub, place::running_total(conditional_mispredictions), scratch_a);
  cold.jmp(code_->position());

  code_->lea(scratch_b, at(scratch_b, scratch_b, 0, is_taken ? 2 : 0), dword);
  code_->encode(0x88, scratch_b, history, dword);  // mov byte
  if (!are_flags_dead) {
    code_->flags_from_ax();
    code_->mov(rax, place::rax);
  }
}

void PredictorInstrument::on_indirect_branch(const Moment& moment, uint64_t target) {
  const auto entry = static_cast<int64_t>(moment.instruction().address % branch_target_count);
  const Mem last_target = in_gs(branch_targets + entry * 8);
  const Reg holder = target != 0 ? scratch_b : rcx;
  if (target != 0) code_->mov_constant(holder, target);
  code_->mov(scratch_a, last_target);
  code_->mov(last_target, holder);
  code_->alu(Alu::xor_, scratch_a, holder);
  code_->alu_constant(Alu::add, scratch_a, -1);
  code_->alu(Alu::sbb, scratch_a, scratch_a);
  code_->alu(Alu::sub, in_gs(slots_->take(moment.number, {indirect_mispredictions})), scratch_a);
  code_->alu(Alu::sub, place::running_total(indirect_mispredictions), scratch_a);
}

}  // namespace

Instrument& predictor_instrument() {
  static constinit PredictorInstrument instrument;
  return instrument;
}

}  // namespace tally::engine
