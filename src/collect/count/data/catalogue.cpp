#include "collect/count/data/catalogue.h"

#include <cstring>

#include "base/error.h"
#include "collect/count/data/file_objects.h"
#include "symbols/debug_file.h"
#include "symbols/function_map.h"

namespace tally {

using namespace recording;
using data::Form;

struct DataCatalogue::Module {
  Module(std::string file_path, ElfFile file)
      : path(std::move(file_path)), binary(std::move(file)) {}

  std::string path;
  ElfFile binary;
  std::optional<ElfFile> debug_file;
  bool has_types = false;
  // These are made when they are first needed.
  std::optional<dwarf::Types> types;
  std::optional<BlockTypes> block_types;
  std::optional<FunctionMap> functions;

  const ElfFile* debug_file_or_null() const { return debug_file ? &*debug_file : nullptr; }
};

DataCatalogue::DataCatalogue(const SharedSession& session) : session_(session) {
  session->catalogue_extent = session->extent_count++;
  shared_ = session.map<data::Catalogue>(session->catalogue_extent);
  shared_->kind = ExtentKind::catalogue;
  add({.kind = DataKind::other}, Form::whole);
  add({.kind = DataKind::stack}, Form::whole);
}

DataCatalogue::~DataCatalogue() = default;

uint32_t DataCatalogue::add(Object object, Form form) {
  if (objects_.size() == data::most_objects) {
    session_->problems |= data_tables_full;
    return data::other;
  }
  data::Object& shared = shared_->objects[objects_.size()];
  shared.is_block = object.kind == DataKind::heap;
  shared.form = form;
  objects_.push_back(std::move(object));
  return objects_.size() - 1;
}

uint32_t DataCatalogue::object_of_file(const std::string& path) {
  const auto [found, is_new] = files_.try_emplace(path);
  if (is_new) found->second = add({DataKind::file, path}, Form::whole);
  return found->second;
}

std::vector<data::Variable> DataCatalogue::add_module(uint32_t number, const std::string& path,
                                                      const ElfFile& file,
                                                      std::span<CodePart> parts, FileTable& table) {
  const AddressRange image = image_of(file);
  table.image = {image.start, image.end};
  table.object = object_of_file(path);
  table.is_system_library = is_library_of_system(path);
  Module& module = *(modules_[number] = std::make_unique<Module>(path, file));
  std::vector<data::Variable> variables;
  try {
    module.debug_file = find_debug_file(file);
    // Unpacking that of the C library would take longer than most runs.
    module.has_types =
        !table.is_system_library && has_dwarf(module.debug_file ? *module.debug_file : file);
    const std::vector<ElfSymbol> functions = code_symbols(file, module.debug_file_or_null());
    mark_roles(file, functions, parts, table);
    knows_allocator_ |= std::ranges::any_of(parts, [](CodePart part) { return part.hook != 0; });
    for (const ElfSymbol& function : functions) {
      if (function.name.starts_with("_Znw"))
        single_makers_.insert(make_place(number, function.address));
    }
    for (const ElfSymbol& symbol : variable_symbols(file, module.debug_file_or_null())) {
      const bool is_thread_local = symbol.type == STT_TLS;
      const uint32_t object = add({DataKind::variable, std::string(symbol.name), number,
                                   is_thread_local ? 0 : symbol.address, symbol.size},
                                  module.has_types ? Form::unknown : Form::strided);
      variables.push_back({symbol.address, symbol.size, object, is_thread_local});
    }
  } catch (const Error& error) {
    warnings_.insert(fmt::format("{}; its variables and allocators are unknown", error.what()));
  }
  return variables;
}

bool DataCatalogue::has_debug_information(uint32_t module) const {
  const auto found = modules_.find(module);
  return found != modules_.end() && found->second->has_types;
}

const std::string& DataCatalogue::path_of(uint32_t module) const {
  static const std::string none;
  const auto found = modules_.find(module);
  return found != modules_.end() ? found->second->path : none;
}

void DataCatalogue::with_types(uint32_t number, const std::function<void(Module&)>& work) {
  if (!has_debug_information(number)) return;
  Module& module = *modules_[number];
  try {
    if (!module.types) {
      module.types.emplace(module.debug_file ? *module.debug_file : module.binary, module.path);
      module.block_types.emplace(module.binary, *module.types);
    }
    work(module);
  } catch (const Error& error) {
    module.has_types = false;
    warnings_.insert(
        fmt::format("{}: some of its data has no type: {}", module.path, error.what()));
  }
}

DataCatalogue::Layout DataCatalogue::layout_of(const dwarf::Type& type) {
  if (const auto known = layouts_.find(&type); known != layouts_.end()) return known->second;
  std::vector<data::Part> parts;
  uint64_t end = 0;
  for (const dwarf::Type::Member& member : type.members) {
    if (member.offset > end) parts.push_back({end});
    // The members of an array's elements say more than the array, and those of a wrapper's one
    // member more than the wrapper.
    const bool is_opened = member.type->element != nullptr || type.members.size() == 1;
    parts.push_back(is_opened ? part_for(*member.type, member.offset, false)
                              : data::Part{member.offset});
    end = member.offset + member.size;
  }
  if (end < type.size && !type.is_flexible()) parts.push_back({end});
  if (fields_.size() + parts.size() >= data::Catalogue::most_parts) {
    session_->problems |= data_tables_full;
    return {};
  }
  const Layout layout{static_cast<uint32_t>(fields_.size()), static_cast<uint32_t>(parts.size())};
  for (const data::Part& part : parts) {
    shared_->parts[fields_.size()] = part;
    fields_.push_back({&type, part.start});
  }
  return layouts_[&type] = layout;
}

data::Part DataCatalogue::part_for(const dwarf::Type& type, uint64_t start, bool may_extend) {
  const dwarf::Type& element = type.without_arrays();
  if (element.members.empty() || element.size == 0) return {start};
  const Layout layout = layout_of(element);
  return {start, may_extend && element.is_flexible() ? data::largest_object : element.size,
          layout.first_part, layout.part_count};
}

void DataCatalogue::settle_form(uint32_t object) {
  const dwarf::Type* type = objects_[object].type;
  data::Object& shared = shared_->objects[object];
  const data::Part whole = type != nullptr ? part_for(*type, 0, true) : data::Part{};
  const bool is_typed = whole.part_count != 0 && fields_.size() < data::Catalogue::most_parts;
  if (is_typed) {
    shared.part = fields_.size();
    shared_->parts[shared.part] = whole;
    fields_.emplace_back();
  }
  shared.form = is_typed ? Form::typed : type != nullptr ? Form::whole : Form::strided;
}

void DataCatalogue::name_file(Mailbox& mailbox) {
  mailbox.numbers[0] = object_of_file(text_of(mailbox));
}

void DataCatalogue::describe_object(const Mailbox& mailbox) {
  const uint64_t number = mailbox.numbers[0] % data::most_objects;
  if (number >= objects_.size()) shared_->objects[number].form = Form::whole;
  if (shared_->objects[number].form != Form::unknown) return;
  Object& object = objects_[number];
  with_types(object.module, [&](Module& module) {
    const auto variable = module.types->variable_around(object.address);
    if (!variable || variable->address != object.address) return;
    object.path = variable->path;
    object.line = variable->line;
    // The symbol of a Fortran common block covers more than its first variable.
    const dwarf::Type& type = *variable->type;
    if (type.size == object.size || type.is_flexible()) object.type = &type;
  });
  settle_form(number);
}

std::string_view DataCatalogue::symbol_at(Place code) const {
  const auto found = modules_.find(module_of_place(code));
  if (found == modules_.end() || !found->second->has_types) return {};
  Module& module = *found->second;
  if (!module.functions) module.functions.emplace(module.binary, module.debug_file_or_null());
  const CodeSpan* span = module.functions->find(address_of_place(code));
  return span != nullptr ? span->symbol : "";
}

BlockType DataCatalogue::type_of_blocks(const std::vector<Place>& calls, uint64_t size) {
  BlockType found;
  bool is_settled = false;
  for (const Place call : calls) {
    with_types(module_of_place(call), [&](Module& module) {
      const auto [element, may_be_folded] =
          module.block_types->of_container(address_of_place(call));
      if (is_settled || element == nullptr || element->size == 0) return;
      if (found.type == nullptr || found.type->size == element->size) found.type = element;
      is_settled = !may_be_folded;
    });
  }
  if (found.type != nullptr) {
    with_types(module_of_place(calls.back()), [&](Module& module) {
      found.pointer = module.block_types->container_at(address_of_place(calls.back()), *found.type);
    });
  }
  bool has_result = found.type == nullptr;
  for (const Place call : calls) {
    if (!std::exchange(has_result, false)) break;
    with_types(module_of_place(call), [&](Module& module) {
      found = module.block_types->of_result(address_of_place(call), size);
      has_result = found.type == nullptr && is_wrapper_symbol(symbol_at(call));
    });
  }
  return found;
}

void DataCatalogue::name_blocks(Mailbox& mailbox, const LogIndex& log) {
  std::vector<Place> calls;
  Place allocator = 0;
  for (size_t number = 0; number < std::min(mailbox.numbers[0], data::most_allocating_calls);
       ++number) {
    Slot slot = 0;
    std::memcpy(&slot, mailbox.text + number * sizeof slot, sizeof slot);
    const ArcRecord* arc = log.arc_at(slot, session_->settings);
    if (arc == nullptr) continue;
    if (calls.empty()) allocator = log.entry_of(arc->function);
    calls.push_back(log.place_of(arc->site));
  }
  const uint64_t size = mailbox.numbers[1];
  const auto [known, is_new] = blocks_.try_emplace(calls);
  data::BlockObjects& objects = known->second;
  if (is_new && !calls.empty()) {
    objects.fitting = objects.others = add({.kind = DataKind::heap, .calls = calls}, Form::strided);
    const BlockType block = type_of_blocks(calls, size);
    if (block.type != nullptr && block.type->size <= UINT32_MAX) {
      objects.fitting =
          add({.kind = DataKind::heap, .name = block.pointer, .type = block.type, .calls = calls},
              Form::unknown);
      if (objects.fitting != data::other) settle_form(objects.fitting);
      objects.element_size = block.type->is_flexible() ? 0 : block.type->size;
      objects.is_single = block.is_from_pointer && single_makers_.contains(allocator);
    }
  }
  std::memcpy(mailbox.numbers, &objects, sizeof objects);
}

bool DataCatalogue::is_strided(uint32_t object) const {
  return shared_->objects[object % data::most_objects].form == Form::strided;
}

uint64_t DataCatalogue::size_of(uint32_t number) const {
  const Object& about = object(number);
  return about.kind == DataKind::heap ? shared_->objects[number].largest_block : about.size;
}

}  // namespace tally
