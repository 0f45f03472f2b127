// Derived datatypes on either side, and on both.
#include <cstddef>
#include <vector>

#include "test/mpi/harness/case.h"

namespace roceway::mpi_test {
namespace {

// Most messages end in the middle of one of the receiver's elements.
void transfer(const Group& pair, Shape from, Shape to, int wanted, bool receive_first) {
  const Context context{"%d bytes from shape %d to shape %d", wanted, static_cast<int>(from),
                        static_cast<int>(to)};
  const Buffer out = Buffer::filled(wanted, pair.rank, from);
  Buffer in{out.size() + 1, to};
  MPI_Request receive = receive_first ? pair.irecv(in) : MPI_REQUEST_NULL;
  MPI_Request send = pair.isend(out);
  if (!receive_first) {
    MPI_Probe(pair.peer, 0, pair.comm, MPI_STATUS_IGNORE);
    receive = pair.irecv(in);
  }
  in.expect(wait(receive), out.size(), pair.peer);
  wait(send);
  out.expect(out.size(), pair.rank);
}

PAIR_CASE(datatypes, every_layout_reaches_every_other) {
  Random random{1};
  for (const Shape from : kShapes) {
    for (const Shape to : kShapes) {
      for (const int size : kSizes) {
        transfer(pair, from, to, size, random.below(2) == 0);
      }
    }
  }
}

PAIR_CASE(datatypes, long_pipeline_keeps_its_place) {
  transfer(pair, Shape::kBackwards, Shape::kScattered, scaled(20 * kMiB), true);
}

struct Record {
  char letter;
  double real;
  short number;
  bool operator==(const Record&) const = default;
};

Record record(int index) {
  return {static_cast<char>('a' + index % 26), index / 7.0, static_cast<short>(index)};
}

// Eleven bytes each on the wire, so that fragments end inside a double.
PAIR_CASE(datatypes, structures_are_split_inside_their_members) {
  const std::array lengths{1, 1, 1};
  const std::array<MPI_Aint, 3> offsets{offsetof(Record, letter), offsetof(Record, real),
                                        offsetof(Record, number)};
  const std::array members{MPI_CHAR, MPI_DOUBLE, MPI_SHORT};
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_create_struct(3, lengths.data(), offsets.data(), members.data(), &type);
  MPI_Type_commit(&type);
  for (const int count : {1, 700, 2900, 100'000}) {
    std::vector<Record> out;
    out.reserve(static_cast<std::size_t>(count));
    for (int i = 0; i < count; ++i) {
      out.push_back(record(i));
    }
    std::vector<Record> in(out.size());
    MPI_Sendrecv(out.data(), count, type, pair.peer, 0, in.data(), count, type, pair.peer, 0,
                 pair.comm, MPI_STATUS_IGNORE);
    CHECK(in == out);
  }
  MPI_Type_free(&type);
}

// Behind a message of each size, the packets end at every place in a double.
PAIR_CASE(datatypes, packets_may_end_anywhere_in_an_element) {
  constexpr int kCount = 400;
  MPI_Datatype every_other = MPI_DATATYPE_NULL;
  MPI_Type_vector(kCount, 1, 2, MPI_DOUBLE, &every_other);
  MPI_Type_commit(&every_other);
  for (int size = 0; size < scaled(1500); ++size) {
    std::vector<double> out;
    std::vector<double> expected;
    for (int i = 0; i < kCount; ++i) {
      out.push_back((size + i) / 7.0);
      expected.insert(expected.end(), {out.back(), 0});
    }
    std::vector<double> in(expected.size());
    const Buffer lead = Buffer::filled(size, pair.rank);
    Buffer lead_in{size};
    std::array<MPI_Request, 4> requests{pair.irecv(lead_in)};
    MPI_Irecv(in.data(), 1, every_other, pair.peer, 1, pair.comm, &requests[1]);
    MPI_Barrier(pair.comm);
    requests[2] = pair.isend(lead);
    MPI_Isend(out.data(), kCount, MPI_DOUBLE, pair.peer, 1, pair.comm, &requests[3]);
    MPI_Waitall(4, requests.data(), MPI_STATUSES_IGNORE);
    CHECK(in == expected);
  }
  MPI_Type_free(&every_other);
}

// Predefined, yet not contiguous: one has a gap inside, the other after each element.
template <typename Value>
void exchange_pairs(const Group& pair, MPI_Datatype type) {
  struct Located {
    Value value;
    int index;
    bool operator==(const Located&) const = default;
  };
  for (const int count : {1, 2, 30'000}) {
    std::vector<Located> out;
    out.reserve(static_cast<std::size_t>(count));
    for (int i = 1; i <= count; ++i) {
      out.push_back({static_cast<Value>(i), -i});
    }
    std::vector<Located> in(out.size());
    MPI_Sendrecv(out.data(), count, type, pair.peer, 0, in.data(), count, type, pair.peer, 0,
                 pair.comm, MPI_STATUS_IGNORE);
    CHECK(in == out);
  }
}

PAIR_CASE(datatypes, predefined_types_with_gaps_are_packed) {
  exchange_pairs<short>(pair, MPI_SHORT_INT);
  exchange_pairs<double>(pair, MPI_DOUBLE_INT);
}

PAIR_CASE(datatypes, matrix_arrives_transposed) {
  constexpr int kSide = 301;
  MPI_Datatype column = MPI_DATATYPE_NULL;
  MPI_Datatype interleaved = MPI_DATATYPE_NULL;
  MPI_Type_vector(kSide, 1, kSide, MPI_INT, &column);
  MPI_Type_create_resized(column, 0, sizeof(int), &interleaved);
  MPI_Type_commit(&interleaved);
  std::vector<int> out;
  std::vector<int> expected;
  for (int i = 0; i < kSide * kSide; ++i) {
    out.push_back(i);
    expected.push_back(i % kSide * kSide + i / kSide);
  }
  std::vector<int> in(out.size());
  MPI_Sendrecv(out.data(), kSide, interleaved, pair.peer, 0, in.data(), kSide * kSide, MPI_INT,
               pair.peer, 0, pair.comm, MPI_STATUS_IGNORE);
  CHECK(in == expected);
  MPI_Type_free(&interleaved);
  MPI_Type_free(&column);
}

PAIR_CASE(datatypes, types_may_be_freed_while_in_use) {
  for (const int size : kSizes) {
    Buffer early{size, Shape::kBackwards};
    MPI_Request receive = pair.irecv(early, 1);
    early.free_type();
    Buffer out = Buffer::filled(size, 1, Shape::kScattered);
    MPI_Request send = pair.isend(out, 2);
    out.free_type();
    const Buffer reuses_their_memory{size, Shape::kTriples};
    pair.barrier();
    pair.give(size, 2, 1);
    pair.take(size, 1, 2);
    early.expect(wait(receive), size, 2);
    wait(send);
  }
}

}  // namespace
}  // namespace roceway::mpi_test
