ferry_test(launch LIBRARIES ferry SOURCES automatic_test.cc gain_test.cc intervals_test.cc launcher_test.cc slices_test.cc)
