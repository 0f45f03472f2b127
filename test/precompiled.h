// What the build compiles once, and puts in front of each unit test.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "src/precompiled.h"
