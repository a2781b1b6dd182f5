class LiveCard extends Card {}
