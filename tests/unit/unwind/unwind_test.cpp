#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <array>
#include <map>
#include <vector>

#include "unwind/walk.h"

namespace tally::unwind {
namespace {

using Bytes = std::vector<uint8_t>;
constexpr uint64_t function_start = 0x1000;

// An .eh_frame for one function of 256 bytes, whose frame starts as a call leaves it.
Bytes frames_with(const Bytes& program) {
  Bytes bytes = {18, 0, 0,    0,  0, 0,    0,    0, 1, 'z',  'R',
                 0,  1, 0x78, 16, 1, 0x03, 0x0c, 7, 8, 0x90, 1};
  const auto length = static_cast<uint8_t>(13 + program.size());
  bytes.insert(bytes.end(), {length, 0, 0, 0, 26, 0, 0, 0, 0, 0x10, 0, 0, 0, 1, 0, 0, 0});
  bytes.insert(bytes.end(), program.begin(), program.end());
  return bytes;
}

// That function, called from an entry point at 0x9000.
class Fake final : public Target {
public:
  Fake(Bytes frames, std::map<uint64_t, uint64_t> stack)
      : frames_(std::move(frames)), stack_(std::move(stack)) {
    index_.resize(table_.index_capacity());
    table_.build_index(index_);
  }

  std::vector<uint64_t> stack_from(uint64_t offset, uint64_t sp, uint64_t frame = 0) {
    Registers registers;
    registers.set(program_counter, function_start + offset);
    registers.set(stack_pointer, sp);
    registers.set(frame_pointer, frame);
    std::array<uint64_t, 8> frames{};
    const Walk result = walk(*this, registers, frames);
    std::vector<uint64_t> addresses(frames.begin(), frames.begin() + result.depth);
    if (!result.reached_root) addresses.push_back(0);
    return addresses;
  }

  std::optional<uint64_t> read_stack(uint64_t address) override {
    return stack_.contains(address) ? std::optional(stack_[address]) : std::nullopt;
  }
  const FrameRule* rule_at(uint64_t address) override {
    rule_ = rule_for(table_, address);
    return rule_ ? &*rule_ : nullptr;
  }
  bool is_code(uint64_t address) override { return address >= function_start; }
  std::optional<uint64_t> code_before(uint64_t) override { return std::nullopt; }
  bool is_entry_point(uint64_t address) override { return address == 0x9000; }

private:
  Bytes frames_;
  std::map<uint64_t, uint64_t> stack_;
  FrameTable table_{{frames_.data(), frames_.size(), 0x5000}};
  std::vector<IndexEntry> index_;
  std::optional<FrameRule> rule_;
};

using Addresses = std::vector<uint64_t>;

TEST(Walk, FollowsEachStepOfAPrologueAndEpilogue) {
  // push %rbp at 0, mov %rsp,%rbp at 1, an early leave at 9 and ret at 10, more code from 11.
  Fake fake(
      frames_with({0x41, 0x0e, 16, 0x86, 2, 0x43, 0x0d, 6, 0x46, 0x0a, 0x0c, 7, 8, 0x41, 0x0b}),
      {{0x800, 0x9001}});
  EXPECT_EQ(fake.stack_from(0, 0x800), (Addresses{0x1000, 0x9000}));
  EXPECT_EQ(fake.stack_from(1, 0x7f8), (Addresses{0x1001, 0x9000}));
  EXPECT_EQ(fake.stack_from(9, 0x700, 0x7f8), (Addresses{0x1009, 0x9000}));
  EXPECT_EQ(fake.stack_from(10, 0x800), (Addresses{0x100a, 0x9000}));
  EXPECT_EQ(fake.stack_from(11, 0x700, 0x7f8), (Addresses{0x100b, 0x9000}));
  EXPECT_EQ(fake.stack_from(11, 0x700, 0x7f0), (Addresses{0x100b, 0}));
}

TEST(Walk, EvaluatesThePltsExpression) {
  // The CFA is rsp + 8, and 8 more from the 11th byte of each 16.
  Fake fake(frames_with({0x0f, 11, 0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22}),
            {{0x800, 0x9001}});
  EXPECT_EQ(fake.stack_from(0x1a, 0x800), (Addresses{0x101a, 0x9000}));
  EXPECT_EQ(fake.stack_from(0x1b, 0x7f8), (Addresses{0x101b, 0x9000}));
}

TEST(Walk, EndsOnAnyBytes) {
  EXPECT_TRUE(rc::check([](const Bytes& program, const std::map<uint8_t, uint8_t>& damage) {
    Bytes frames = frames_with(program);
    if (damage.size() % 2 == 1) {
      for (const auto& [offset, byte] : damage) frames[offset % frames.size()] = byte;
    }
    const Addresses stack =
        Fake(frames, {{0x800, 0x1081}, {0x808, 0x1081}}).stack_from(0x80, 0x800);
    RC_ASSERT(stack.front() == 0x1080U);
    RC_ASSERT(stack.size() <= 9U);
  }));
}

TEST(EndsWithCall, KnowsEveryLength) {
  const auto ends_so = [](const Bytes& instruction) {
    uint64_t code = 0x9090909090909090;
    for (const uint8_t byte : instruction) code = code >> 8 | uint64_t{byte} << 56;
    return processor::ends_with_call(code);
  };
  EXPECT_TRUE(ends_so({0xe8, 1, 2, 3, 4}));              // call function
  EXPECT_TRUE(ends_so({0xff, 0xd0}));                    // call *%rax
  EXPECT_TRUE(ends_so({0xff, 0x50, 8}));                 // call *8(%rax)
  EXPECT_TRUE(ends_so({0xff, 0x54, 0x24, 8}));           // call *8(%rsp)
  EXPECT_TRUE(ends_so({0xff, 0x15, 1, 2, 3, 4}));        // call *x(%rip)
  EXPECT_TRUE(ends_so({0xff, 0x14, 0xc5, 1, 2, 3, 4}));  // call *table(,%rax,8)
  EXPECT_FALSE(ends_so({0xff, 0xe0}));                   // jmp *%rax
  EXPECT_FALSE(ends_so({0xff, 0xd0, 0x90}));
}

}  // namespace
}  // namespace tally::unwind
