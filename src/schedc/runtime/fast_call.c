/* The checked call: a Python built-in that tests arrays and runs a kernel.
 *
 * It accepts the common valid calls and hands every other one, valid or not, to a Python function.
 * So it may be stricter than signature.py but never laxer, and it makes no messages.
 *
 * It needs no Python or NumPy headers. Functions of Python's stable ABI arrive in a table, and
 * in_process.py confirms the layouts below against live objects before it uses any of this.
 */
#include <stdint.h>
#include <string.h>

enum { MAX_PARAMS = 64, MAX_WORDS = 512, MAX_TENSOR_RANK = 8 };

typedef struct object {
  char counts[OBJECT_SIZE - sizeof(void *)];
  struct object *type;
} object;

typedef struct {
  object head;
  char *data;
  int rank;
  const intptr_t *shape, *strides;
  object *base, *dtype;
  int flags;
} array;

enum { DENSE = 0x1, ALIGNED = 0x100, WRITABLE = 0x400 };
/* NumPy marks broadcast results as writable for now, with a warning for whoever writes. */
#define WARNS_ON_WRITE 0x80000000u

typedef struct { /* DLPack's DLTensor */
  char *data;
  int32_t device_type, device_id, rank;
  uint8_t code, bits;
  uint16_t lanes;
  const int64_t *shape, *strides;
  uint64_t byte_offset;
} tensor;

/* PyTorch's tensor type, once a call has met it, and its entry in DLPack's C exchange table. */
static object *tensor_type;
static int (*describe_tensor)(object *, tensor *);

static struct python {
  void (*Py_IncRef)(object *);
  void (*Py_DecRef)(object *);
  intptr_t (*PyTuple_Size)(object *);
  object *(*PyTuple_GetItem)(object *, intptr_t);
  int (*PyDict_Next)(object *, intptr_t *, object **, object **);
  int (*PyUnicode_Compare)(object *, object *);
  long long (*PyLong_AsLongLongAndOverflow)(object *, int *);
  double (*PyFloat_AsDouble)(object *);
  void *(*PyCapsule_GetPointer)(object *, const char *);
  int (*PyObject_RichCompareBool)(object *, object *, int);
  object *(*PyObject_Call)(object *, object *, object *);
  object *(*PyObject_CallFunctionObjArgs)(object *, ...);
  object *(*PyCFunction_NewEx)(const void *, object *, object *);
  object *(*PyObject_GetAttr)(object *, object *);
  object *(*PyObject_CallMethodObjArgs)(object *, object *, ...);
  object *(*PyErr_Occurred)(void);
  int (*PyErr_ExceptionMatches)(object *);
  void (*PyErr_Clear)(void);
  void *(*PyEval_SaveThread)(void);
  void (*PyEval_RestoreThread)(void *);
  object *none, *true_, *false_, *int_type, *float_type, *str_type, *array_type, *exception_type;
  object *requires_grad, *is_neg; /* the names of those attributes */
  object *adapt; /* gives any other value as an array, or None */
  object *note_write; /* tells the owner of such a value that it was written */
} py;

enum kind { INDEX = -2, BOOL, SIGNED, UNSIGNED, FLOAT }; /* for data, DLPack's type code */

typedef struct {
  object *name, *dtype;
  int64_t kind, width, rank, is_window, is_written;
  int64_t word; /* where its value, or its address, strides and shape, go */
} param;

typedef struct {
  /* Fills in the sizes whose bit in `given` is clear, and tests shapes and asserts. */
  int (*check)(int64_t *words, uint64_t given);
  int (*run)(int64_t *words); /* 1 if an allocation failed */
  object *slow_call, *out_of_memory; /* the second only raises */
  uint64_t brief_up_to; /* with no index beyond this, the work is too short to release the GIL */
  int64_t config_words; /* these come first, and start as zero */
  int64_t count;
  const param *params;
} kernel;

typedef union { float f32; double f64; int8_t i8; int16_t i16; int32_t i32; int64_t i64; } scalar;

typedef struct {
  object *values[MAX_PARAMS];
  object *adapted[MAX_PARAMS];
  int adapted_count, has_failed;
  uint64_t given;
  struct { uintptr_t start, end; } spans[MAX_PARAMS];
  scalar scalars[MAX_PARAMS];
  int64_t words[MAX_WORDS];
} call;

static int position_of(const kernel *k, object *keyword) {
  for (int i = 0; i < k->count; i++)
    if (k->params[i].name == keyword) return i;
  for (int i = 0; i < k->count && keyword->type == py.str_type; i++)
    if (py.PyUnicode_Compare(k->params[i].name, keyword) == 0) return i;
  return -1;
}

static int collect(const kernel *k, call *c, object *args, object *kwargs) {
  intptr_t positional = py.PyTuple_Size(args), cursor = 0;
  object *keyword, *value;
  if (positional > k->count) return 0;
  c->given = 0;
  for (int i = 0; i < positional; i++) {
    c->values[i] = py.PyTuple_GetItem(args, i);
    c->given |= (uint64_t)1 << i;
  }
  while (kwargs && py.PyDict_Next(kwargs, &cursor, &keyword, &value)) {
    int i = position_of(k, keyword);
    if (i < 0 || c->given >> i & 1) return 0;
    c->values[i] = value;
    c->given |= (uint64_t)1 << i;
  }
  return 1;
}

static int take_integer(object *value, int64_t *result) {
  int overflow;
  if (value->type != py.int_type) return 0;
  *result = py.PyLong_AsLongLongAndOverflow(value, &overflow);
  return !overflow;
}

static int take_control(const param *p, object *value, int64_t *word) {
  if (p->kind != BOOL) return take_integer(value, word);
  *word = value == py.true_;
  return *word || value == py.false_;
}

/* A Python number for a scalar that is only read. */
static int take_number(const param *p, call *c, int i) {
  object *value = c->values[i];
  int64_t n = 0, bits = 8 * p->width;
  if (p->rank || p->is_written) return 0;
  if (p->kind == FLOAT && bits >= 32) {
    int is_float = value->type == py.float_type;
    if (!is_float && !take_integer(value, &n)) return 0;
    if (bits == 32) c->scalars[i].f32 = is_float ? (float)py.PyFloat_AsDouble(value) : (float)n;
    else c->scalars[i].f64 = is_float ? py.PyFloat_AsDouble(value) : (double)n;
  } else {
    if (p->kind >= FLOAT || !take_integer(value, &n)) return 0;
    int64_t excess = p->kind == SIGNED ? (n < 0 ? ~n : n) >> (bits - 1) : n >> (bits - 1) >> 1;
    if (excess) return 0;
    if (bits == 8) c->scalars[i].i8 = (int8_t)n;
    else if (bits == 16) c->scalars[i].i16 = (int16_t)n;
    else if (bits == 32) c->scalars[i].i32 = (int32_t)n;
    else c->scalars[i].i64 = n;
  }
  c->words[p->word] = (intptr_t)&c->scalars[i];
  c->spans[i].start = c->spans[i].end = 0;
  return 1;
}

static uint64_t magnitude(int64_t n) { return n < 0 ? -(uint64_t)n : (uint64_t)n; }

/* Whether each dimension steps over all the dimensions that have shorter strides. */
static int elements_are_distinct(const array *a, int64_t width) {
  for (int d = 0; d < a->rank; d++) {
    uint64_t covered = width, step = magnitude(a->strides[d]);
    for (int e = 0; e < a->rank; e++)
      if (e != d && magnitude(a->strides[e]) <= step)
        covered += magnitude(a->strides[e]) * (a->shape[e] - 1);
    if (a->shape[d] > 1 && step < covered) return 0;
  }
  return 1;
}

static int take_array(const param *p, call *c, int i, const array *a) {
  int needed = ALIGNED | (p->is_window ? 0 : DENSE) | (p->is_written ? WRITABLE : 0);
  int is_scalar_in_a_list = p->rank == 0 && a->rank == 1 && a->shape[0] == 1;
  if ((a->flags & needed) != needed || (a->rank != p->rank && !is_scalar_in_a_list)) return 0;
  if (a->dtype != p->dtype && py.PyObject_RichCompareBool(a->dtype, p->dtype, 2 /* == */) != 1)
    return 0;
  if (p->is_written && (a->flags & WARNS_ON_WRITE)) return 0;
  if (p->is_written && !(a->flags & DENSE) && !elements_are_distinct(a, p->width)) return 0;

  int64_t *strides = c->words + p->word + 1, *shape = strides + p->rank;
  uint64_t dense_stride = 1;
  uintptr_t start = (uintptr_t)a->data, end = start + p->width;
  int log_width = __builtin_ctzll(p->width);
  for (int d = p->rank - 1; d >= 0; d--) {
    if (a->shape[d] < 1) return 0; /* so a kernel's check may always read an element 0 */
    shape[d] = a->shape[d];
    strides[d] = p->is_window ? a->strides[d] >> log_width : (int64_t)dense_stride;
    dense_stride *= shape[d];
    *(a->strides[d] < 0 ? &start : &end) += (uintptr_t)a->strides[d] * (shape[d] - 1);
  }
  c->words[p->word] = (intptr_t)a->data;
  c->spans[i].start = start;
  c->spans[i].end = end;
  return 1;
}

static int is_false(object *answer) {
  if (answer) py.Py_DecRef(answer);
  return answer == py.false_;
}

/* A plain CPU tensor, as the array that `tensor.numpy()` would take five times as long to make. */
static int take_tensor(const param *p, call *c, int i) {
  object *value = c->values[i];
  tensor t;
  if (!is_false(py.PyObject_GetAttr(value, py.requires_grad)) ||
      !is_false(py.PyObject_CallMethodObjArgs(value, py.is_neg, (object *)0)) ||
      describe_tensor(value, &t))
    return 0;
  if (t.device_type != 1 /* the CPU */ || !t.data || t.code != p->kind || t.lanes != 1 ||
      t.bits != 8 * p->width || t.rank > MAX_TENSOR_RANK || (t.rank && !t.strides))
    return 0;
  intptr_t shape[MAX_TENSOR_RANK], strides[MAX_TENSOR_RANK];
  array a = {.data = t.data + t.byte_offset, .rank = t.rank, .shape = shape, .strides = strides,
             .dtype = p->dtype, .flags = DENSE | WRITABLE};
  if ((uintptr_t)a.data % p->width == 0) a.flags |= ALIGNED;
  uint64_t dense_stride = 1;
  for (int d = t.rank - 1; d >= 0; dense_stride *= shape[d--]) {
    shape[d] = t.shape[d];
    strides[d] = t.strides[d] * p->width;
    if (shape[d] > 1 && (uint64_t)t.strides[d] != dense_stride) a.flags &= ~DENSE;
  }
  return take_array(p, c, i, &a);
}

static int take_buffer(const param *p, call *c, int i) {
  object *value = c->values[i];
  if (value->type == py.float_type || value->type == py.int_type) return take_number(p, c, i);
  if (value->type == tensor_type && take_tensor(p, c, i)) return 1;
  if (value->type != py.array_type) {
    py.PyErr_Clear();
    value = py.PyObject_CallFunctionObjArgs(py.adapt, value, (object *)0);
    if (!value) return 0;
    c->adapted[c->adapted_count++] = value;
    if (value->type != py.array_type) return 0;
  }
  return take_array(p, c, i, (const array *)value);
}

static int take_arguments(const kernel *k, call *c) {
  for (int i = 0; i < k->count; i++) {
    const param *p = &k->params[i];
    int given = c->given >> i & 1;
    if (p->kind > BOOL ? !given || !take_buffer(p, c, i)
                       : given && !take_control(p, c->values[i], &c->words[p->word]))
      return 0;
  }
  return 1;
}

static int outputs_stand_apart(const kernel *k, const call *c) {
  for (int i = 0; i < k->count; i++)
    for (int j = 0; k->params[i].is_written && j < k->count; j++)
      if (j != i && k->params[j].kind > BOOL && c->spans[i].start < c->spans[j].end &&
          c->spans[j].start < c->spans[i].end)
        return 0;
  return 1;
}

static int is_brief(const kernel *k, const call *c) {
  for (int i = 0; i < k->count; i++)
    if (k->params[i].kind == INDEX && magnitude(c->words[k->params[i].word]) > k->brief_up_to)
      return 0;
  return 1;
}

static int check_and_run(const kernel *k, call *c) {
  memset(c->words, 0, k->config_words * sizeof(int64_t));
  /* A kernel that is never brief may have index arrays, whose check is long work too. */
  void *thread = k->brief_up_to ? 0 : py.PyEval_SaveThread();
  int is_valid = k->check(c->words, c->given);
  if (is_valid) {
    if (!thread && !is_brief(k, c)) thread = py.PyEval_SaveThread();
    c->has_failed = k->run(c->words);
  }
  if (thread) py.PyEval_RestoreThread(thread);
  return is_valid;
}

static int note_writes(const kernel *k, const call *c) {
  for (int i = 0; i < k->count; i++) {
    if (!k->params[i].is_written || c->values[i]->type == py.array_type) continue;
    object *answer = py.PyObject_CallFunctionObjArgs(py.note_write, c->values[i], (object *)0);
    if (!answer) return 0;
    py.Py_DecRef(answer);
  }
  return 1;
}

/* `self` is a tuple: a capsule that points to the kernel, then all that must outlive it. */
static object *checked_call(object *self, object *args, object *kwargs) {
  const kernel *k = py.PyCapsule_GetPointer(py.PyTuple_GetItem(self, 0), 0);
  call c;
  c.adapted_count = 0;
  int is_valid = collect(k, &c, args, kwargs) && take_arguments(k, &c) &&
                 outputs_stand_apart(k, &c) && check_and_run(k, &c);
  while (c.adapted_count) py.Py_DecRef(c.adapted[--c.adapted_count]);
  if (!is_valid) {
    if (py.PyErr_Occurred() && !py.PyErr_ExceptionMatches(py.exception_type)) return 0; /* Ctrl-C */
    py.PyErr_Clear();
    return py.PyObject_Call(k->slow_call, args, kwargs);
  }
  if (!note_writes(k, &c)) return 0;
  if (c.has_failed) return py.PyObject_CallFunctionObjArgs(k->out_of_memory, (object *)0);
  py.Py_IncRef(py.none);
  return py.none;
}

void schedc_start(const struct python *table) { py = *table; }

void schedc_learn_tensors(object *type, int (*describe)(object *, tensor *)) {
  describe_tensor = describe;
  tensor_type = type;
}

object *schedc_function(object *self) {
  static const struct { const char *name; void *function; int flags; const char *doc; } method = {
      "kernel", (void *)checked_call, 3 /* METH_VARARGS | METH_KEYWORDS */, 0};
  return py.PyCFunction_NewEx(&method, self, 0);
}

/* What this file reads from a two-dimensional array, for comparison with what NumPy says. */
void schedc_probe(const array *a, const intptr_t *expected, intptr_t *seen) {
  seen[0] = (intptr_t)a->head.type;
  seen[1] = (intptr_t)a->data;
  seen[2] = a->rank;
  seen[3] = (intptr_t)a->dtype;
  seen[4] = a->flags & (DENSE | ALIGNED | WRITABLE);
  /* Pointers are followed only once the fields on both sides of them have proved right. */
  if (memcmp(seen, expected, 5 * sizeof *seen)) return;
  memcpy(seen + 5, a->shape, 2 * sizeof *seen);
  memcpy(seen + 7, a->strides, 2 * sizeof *seen);
}
