struct node { struct node *parent, *left; long value; };

int is_left(const struct node *n) { return n->parent && n->parent->left == n; }
void mark(struct node *n) { if (n->parent) n->parent->left->value = 7; }
void make_root(struct node *n) { n->parent = n; }
void add(double *x, double *y) { *x += 1; *y += 10; }
