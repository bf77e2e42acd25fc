struct Model {
  virtual ~Model() {}
  virtual long apply(long x) const = 0;
};

extern "C" Model *make_model();
extern "C" long offset(long x);
