CFLAGS = -O2 -Wall

# The program as it was.
ring: main.o field.o
	$(CC) $^ -lm -o $@

# The same, with one object file replaced.
ring_ferry: main.o field_ferry.o
	$(CC) $^ $$(pkg-config --libs ferry) -Wl,-rpath,$$(pkg-config --variable=libdir ferry) -o $@

field_ferry.o: field_ferry.c field.h
	ferry build $(CFLAGS) $< -o $@

main.o field.o: field.h
