// A workgroup takes a tile of keys, and a round sorts by one digit of BITS bits.
const uint DIGITS = 1u << BITS;
const uint TILE = WORKGROUP_X * PER_INVOCATION;

layout(push_constant) uniform Inputs { uint count; uint tiles; uint shift; };

uint digit_of(uint key) { return (key >> shift) % DIGITS; }
