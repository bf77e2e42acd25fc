/* Structs that x86-64 passes in each of its ways. */
typedef struct { float x, y, z; } Floats;
typedef struct { char tag; double weight; } Mixed;
typedef struct { double cells[5]; short count; } Large;
typedef struct { char bytes[3]; } Tiny;
