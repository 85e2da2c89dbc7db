#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "profile/profile.h"

namespace tally {

// Adds rows to a profile so that equal rows are stored once. It also finds the rows that were
// there before or were appended directly. A row that is edited later is no longer found.
class ProfileBuilder {
public:
  explicit ProfileBuilder(Profile& profile);
  ~ProfileBuilder();

  Profile& profile() const { return profile_; }

  // A module is known by its path and build id, so its `code` may be filled in at any time.
  ModuleId module(std::string_view path, std::string_view build_id = {});
  // A file is known by its path, so its `hash` may be filled in at any time.
  FileId file(std::string_view path);
  FunctionId function(const Function& function);
  PositionId position(const Position& position);
  LocationId location(const Location& location);
  StackId stack(StackId caller, LocationId location);
  RegionId region(RegionId parent, std::string_view name);
  DataTypeId data_type(const DataType& type);
  // Of blocks that differ only in their largest size, it keeps the larger.
  DataObjectId data_object(const DataObject& object);
  LockId lock(const Lock& lock);
  LockWaitId lock_wait(const LockWait& wait);

  // These add to the row with the same key, its counts included, or else append one.
  void add(const SelfCost& key, std::span<const uint64_t> values);
  void add(const Arc& arc, std::span<const uint64_t> values);
  void add_call_site(const Arc& arc, std::span<const uint64_t> values);
  void add(const RegionCost& cost, std::span<const uint64_t> values);
  // Returns the row, for TimedSample.
  uint32_t add(const StackCost& key, std::span<const uint64_t> values);
  void add(const BranchEdge& edge);
  void add(const LineCount& line);
  void add(const CallDuration& duration);
  void add(const HeapFigure& figure);
  void add(const DataCost& cost);
  void add(const LineTransfer& transfer);

private:
  struct Indexes;
  Profile& profile_;
  std::unique_ptr<Indexes> indexes_;
};

}  // namespace tally
