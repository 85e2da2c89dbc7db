#include <gtest/gtest.h>

#include <vector>

#include "processor/frames.h"

namespace tally::processor {
namespace {

std::optional<FrameShape> frame_at(uint64_t offset, const std::vector<uint8_t>& code) {
  return infer_frame(offset, [&](uint64_t at) {
    return at < code.size() ? std::string(code.begin() + static_cast<long>(at), code.end()) : "";
  });
}

TEST(InferFrame, FollowsPushesAndReservedSpace) {
  // push %rbp; push %rbx; sub $24,%rsp; xor %ebp,%ebp; add $24,%rsp; pop %rbx; pop %rbp; ret
  const std::vector<uint8_t> code = {0x55, 0x53, 0x48, 0x83, 0xec, 24,   0x31, 0xed,
                                     0x48, 0x83, 0xc4, 24,   0x5b, 0x5d, 0xc3};
  EXPECT_EQ(frame_at(0, code), frame_at_entry);
  EXPECT_EQ(frame_at(2, code), (FrameShape{stack_pointer, 24, -16}));
  EXPECT_EQ(frame_at(6, code), (FrameShape{stack_pointer, 48, -16}));
  EXPECT_EQ(frame_at(14, code), frame_at_entry);
}

TEST(InferFrame, UsesTheFramePointerWhereTheSizeVaries) {
  // push %rbp; mov %rsp,%rbp; sub %rax,%rsp; leave; ret
  const std::vector<uint8_t> code = {0x55, 0x48, 0x89, 0xe5, 0x48, 0x29, 0xc4, 0xc9, 0xc3};
  EXPECT_EQ(frame_at(0, code), frame_at_entry);
  EXPECT_EQ(frame_at(1, code), (FrameShape{stack_pointer, 16, -16}));
  EXPECT_EQ(frame_at(4, code), frame_by_frame_pointer);
}

TEST(InferFrame, AvoidsACallThatMayNotReturn) {
  // je 1f; call abort; ret (of the next function); 1: pop %rbx; ret
  EXPECT_EQ(frame_at(0, {0x74, 6, 0xe8, 0, 0, 0, 0, 0xc3, 0x5b, 0xc3}),
            (FrameShape{stack_pointer, 16}));
}

TEST(InferFrame, GivesNothingWithoutAReturn) {
  EXPECT_EQ(frame_at(0, {0xeb, 0xfe}), std::nullopt);        // jmp .
  EXPECT_EQ(frame_at(0, {0xff, 0xe0, 0xc3}), std::nullopt);  // jmp *%rax
}

}  // namespace
}  // namespace tally::processor
