#include "views/instruction_text.h"

#include <Zydis/Zydis.h>
#include <capstone/capstone.h>

#include <array>

#include "base/error.h"
#include "processor/aarch64/code/words.h"

namespace tally {
namespace {

ZydisFormatter make_formatter(bool att_syntax) {
  ZydisFormatter formatter;
  ZydisFormatterInit(&formatter,
                     att_syntax ? ZYDIS_FORMATTER_STYLE_ATT : ZYDIS_FORMATTER_STYLE_INTEL);
  ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
  for (const auto padding : {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                             ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_FORMATTER_PROP_IMM_PADDING}) {
    ZydisFormatterSetProperty(&formatter, padding, ZYDIS_PADDING_DISABLED);
  }
  return formatter;
}

std::optional<PrintedInstruction> x86_64_text(std::string_view code, uint64_t address,
                                              bool att_syntax) {
  static const ZydisFormatter formatters[] = {make_formatter(false), make_formatter(true)};
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction decoded;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
  std::array<char, 256> text{};
  const bool is_decoded =
      ZYAN_SUCCESS(
          ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &decoded, operands.data())) &&
      ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatters[att_syntax ? 1 : 0], &decoded,
                                                   operands.data(), decoded.operand_count_visible,
                                                   text.data(), text.size(), address, nullptr));
  if (!is_decoded) return std::nullopt;
  PrintedInstruction instruction{decoded.length, text.data()};
  if (decoded.operand_count > 0 && operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
    ZydisCalcAbsoluteAddress(&decoded, operands.data(), address, &instruction.target);
  }
  return instruction;
}

class Capstone {
public:
  Capstone() {
    constexpr auto aarch64 = static_cast<cs_arch>(1);  // its name changes with Capstone 6
    if (cs_open(aarch64, CS_MODE_LITTLE_ENDIAN, &handle_) != CS_ERR_OK) {
      fail("the Capstone library was built without AArch64");
    }
  }
  Capstone(const Capstone&) = delete;
  Capstone& operator=(const Capstone&) = delete;
  ~Capstone() { cs_close(&handle_); }

  // A word that it does not know is shown as the assembler would take it.
  std::string text_of(uint32_t word, uint64_t address) const {
    cs_insn* found = nullptr;
    if (cs_disasm(handle_, reinterpret_cast<const uint8_t*>(&word), sizeof word, address, 1,
                  &found) == 0) {
      return fmt::format(".inst {:#010x}", word);
    }
    std::string text = found->mnemonic;
    if (found->op_str[0] != 0) text.append(" ").append(found->op_str);
    cs_free(found, 1);
    return text;
  }

private:
  csh handle_ = 0;
};

// Capstone 4 shows these as hints, and most distributions have them in every function.
std::string_view name_of_protection(uint32_t word) {
  constexpr std::pair<uint32_t, std::string_view> names[] = {
      {0xd50320ff, "xpaclri"}, {0xd503233f, "paciasp"}, {0xd503237f, "pacibsp"},
      {0xd50323bf, "autiasp"}, {0xd50323ff, "autibsp"}, {0xd503245f, "bti c"},
      {0xd503249f, "bti j"},   {0xd50324df, "bti jc"},  {0xd65f0bff, "retaa"},
      {0xd65f0fff, "retab"}};
  for (const auto& [known, name] : names) {
    if (known == word) return name;
  }
  return {};
}

std::optional<PrintedInstruction> aarch64_text(std::string_view code, uint64_t address) {
  using namespace processor::aarch64;
  static thread_local const Capstone capstone;
  if (code.size() < instruction_size || address % instruction_size != 0) return std::nullopt;
  const uint32_t word = word_at(code, 0);
  const std::string_view name = name_of_protection(word);
  PrintedInstruction instruction{instruction_size,
                                 name.empty() ? capstone.text_of(word, address) : std::string(name),
                                 target_of(word, address).value_or(0)};
  // A target is written as an address, as for x86-64.
  const size_t mark = instruction.text.rfind('#');
  if (instruction.target != 0 && mark != std::string::npos) instruction.text.erase(mark, 1);
  return instruction;
}

}  // namespace

std::optional<PrintedInstruction> instruction_text(processor::Machine machine,
                                                   std::string_view code, uint64_t address,
                                                   bool att_syntax) {
  return machine == processor::Machine::aarch64 ? aarch64_text(code, address)
                                                : x86_64_text(code, address, att_syntax);
}

}  // namespace tally
