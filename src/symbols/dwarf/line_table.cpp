#include "symbols/dwarf/line_table.h"

#include <algorithm>

#include "symbols/ranges.h"
#include "symbols/source_files.h"

namespace tally::dwarf {

// The state machine of DWARF 5, section 6.2.
class LineTable::Machine {
public:
  explicit Machine(const LineTable& table) : table_(table), program_(table.program_) { reset(); }

  std::vector<LineRow> run() {
    const size_t first_special = table_.operand_counts_.size() + 1;
    while (!program_.at_end()) {
      const uint8_t opcode = program_.byte();
      if (opcode >= first_special) {
        const auto step = static_cast<uint8_t>(opcode - first_special);
        advance(step / table_.line_range_);
        row_.line += static_cast<uint32_t>(table_.line_base_ + step % table_.line_range_);
        emit();
      } else if (opcode == 0) {
        run_extended(program_.part(program_.unsigned_leb()));
      } else {
        run_standard(opcode);
      }
    }
    return sorted_rows();
  }

private:
  struct Sequence {
    AddressRange code;
    size_t first_row = 0;
    size_t end_row = 0;
  };

  void reset() {
    row_ = {.file = 1, .line = 1, .is_statement = table_.starts_as_statement_};
    first_row_ = rows_.size();
  }

  void advance(uint64_t instructions) {
    row_.code.start += instructions * table_.instruction_size_;
  }

  void close_last_row() {
    if (rows_.size() == first_row_) return;
    if (row_.code.start < rows_.back().code.start) row_.code.start = rows_.back().code.start;
    rows_.back().code.end = row_.code.start;
  }

  void emit() {
    close_last_row();
    rows_.push_back(row_);
    row_.discriminator = 0;
    row_.ends_prologue = false;
  }

  void end_sequence() {
    close_last_row();
    // Rows at the very end describe no instruction, and the address is another function's.
    while (rows_.size() > first_row_ && rows_.back().code.start == row_.code.start)
      rows_.pop_back();
    if (rows_.size() > first_row_ && is_live(rows_[first_row_].code.start) && !is_discarded_) {
      sequences_.push_back(
          {{rows_[first_row_].code.start, row_.code.start}, first_row_, rows_.size()});
    } else {
      rows_.resize(first_row_);
    }
    is_discarded_ = false;
    reset();
  }

  void run_extended(Reader operation) {
    const uint8_t opcode = operation.at_end() ? 0 : operation.byte();
    if (opcode == DW_LNE_end_sequence) end_sequence();
    if (opcode == DW_LNE_set_discriminator) {
      row_.discriminator = static_cast<uint32_t>(operation.unsigned_leb());
    }
    if (opcode == DW_LNE_set_address) {
      row_.code.start = operation.number(operation.remaining());
      is_discarded_ |= !is_live(row_.code.start);
    }
  }

  void run_standard(uint8_t opcode) {
    // clang-format off
    switch (opcode) {
      case DW_LNS_copy: emit(); break;
      case DW_LNS_advance_pc: advance(program_.unsigned_leb()); break;
      case DW_LNS_advance_line: row_.line += static_cast<uint32_t>(program_.signed_leb()); break;
      case DW_LNS_set_file: row_.file = static_cast<uint32_t>(program_.unsigned_leb()); break;
      case DW_LNS_set_column: row_.column = static_cast<uint16_t>(program_.unsigned_leb()); break;
      case DW_LNS_negate_stmt: row_.is_statement = !row_.is_statement; break;
      case DW_LNS_set_prologue_end: row_.ends_prologue = true; break;
      case DW_LNS_fixed_advance_pc: row_.code.start += program_.read<uint16_t>(); break;
      case DW_LNS_const_add_pc:
        advance((254 - table_.operand_counts_.size()) / table_.line_range_);
        break;
      default:
        for (auto n = static_cast<uint8_t>(table_.operand_counts_[opcode - 1]); n > 0; --n) {
          program_.unsigned_leb();
        }
    }
    // clang-format on
  }

  // Of functions that the linker folded into one, the first keeps its rows.
  std::vector<LineRow> sorted_rows() {
    rows_.resize(first_row_);
    if (sequences_.size() <= 1) return std::move(rows_);
    std::ranges::stable_sort(sequences_, {}, start_of);
    std::vector<LineRow> sorted;
    sorted.reserve(rows_.size());
    for (const Sequence& sequence : sequences_) {
      if (!sorted.empty() && sequence.code.start < sorted.back().code.end) continue;
      sorted.insert(sorted.end(), rows_.data() + sequence.first_row,
                    rows_.data() + sequence.end_row);
    }
    return sorted;
  }

  const LineTable& table_;
  Reader program_;
  LineRow row_;
  bool is_discarded_ = false;
  size_t first_row_ = 0;  // of the open sequence
  std::vector<LineRow> rows_;
  std::vector<Sequence> sequences_;
};

LineTable::LineTable(const Unit& unit) : unit_(unit.skeleton_or_self()) {
  const Value offset = unit_.root()[Attribute::line_table];
  if (!offset) return;
  program_ = unit_.file().line.unit_at(offset.number, encoding_.offset_size);
  encoding_.version = program_.read<uint16_t>();
  if (encoding_.version < 2 || encoding_.version > 5) program_.fail("an unknown version");
  if (encoding_.version >= 5) program_.skip(2);  // address and segment sizes

  Reader header = program_.part(program_.number(encoding_.offset_size));
  instruction_size_ = header.byte();
  if (encoding_.version >= 4) header.skip(1);  // operations per instruction
  starts_as_statement_ = header.byte() != 0;
  line_base_ = header.read<int8_t>();
  line_range_ = header.byte();
  if (line_range_ == 0) header.fail("a line range of zero");
  operand_counts_ = header.take(header.byte() - uint64_t{1});
  if (encoding_.version >= 5) {
    folders_ = read_names(header);
    files_ = read_names(header);
  } else {
    read_old_names(header);
  }
}

// Before DWARF 5, both lists count from 1.
void LineTable::read_old_names(Reader& header) {
  const auto next_name = [&] {
    const std::string_view text = header.string();
    return text.empty() ? Value{} : Value{DW_FORM_string, reinterpret_cast<uintptr_t>(text.data())};
  };
  folders_.emplace_back();
  while (const Value text = next_name()) folders_.push_back({text});
  files_.emplace_back();
  while (const Value text = next_name()) {
    files_.push_back({text, header.unsigned_leb()});
    header.unsigned_leb();  // time
    header.unsigned_leb();  // size
  }
}

std::vector<LineTable::Name> LineTable::read_names(Reader& header) const {
  std::vector<std::pair<uint64_t, uint64_t>> fields(header.byte());
  for (auto& [meaning, form] : fields) {
    meaning = header.unsigned_leb();
    form = header.unsigned_leb();
  }
  const uint64_t count = header.unsigned_leb();
  if (count > header.remaining()) header.fail("truncated list");
  std::vector<Name> names(count);
  for (Name& name : names) {
    for (const auto& [meaning, form] : fields) {
      const Value value = read_value(header, form, encoding_);
      if (meaning == DW_LNCT_path) name.text = value;
      if (meaning == DW_LNCT_directory_index) name.folder = value.number;
    }
  }
  return names;
}

std::string LineTable::path(uint64_t file) const {
  if (file >= files_.size()) return {};
  const Name& name = files_[file];
  const std::string_view text = unit_.string(name.text);
  if (text.empty()) return {};
  const std::string_view folder =
      name.folder < folders_.size() ? unit_.string(folders_[name.folder].text) : "";
  // Folder 0 of DWARF 5 is the compiler's own, and the others are relative to it.
  if (name.folder == 0 && !folder.empty()) return join_path(folder, text);
  return join_path(unit_.string(unit_.root()[Attribute::folder]), join_path(folder, text));
}

std::vector<LineRow> LineTable::read_rows() const { return Machine(*this).run(); }

}  // namespace tally::dwarf
