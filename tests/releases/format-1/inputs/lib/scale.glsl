float scaled(float x) { return x * SCALE; }
