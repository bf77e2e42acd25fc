long bonus(void) { return 1000; }
