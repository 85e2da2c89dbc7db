tally_layer(analysis tally_profile)
