tally_layer(collect tally_base tally_events tally_profile)
foreach(layer symbols unwind x86)
  target_link_libraries(tally_collect PUBLIC $<TARGET_NAME_IF_EXISTS:tally_${layer}>)
endforeach()
