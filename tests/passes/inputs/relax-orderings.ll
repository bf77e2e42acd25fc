; No item looks at what a histogram's updates return, so none can tell their order.
; CHECK: atomicrmw add ptr %bin, i32 1 monotonic
; CHECK: atomicrmw add ptr %total, i32 1 monotonic
define void @item(ptr %sample, ptr %total) {
  %bin = load ptr, ptr %sample
  atomicrmw add ptr %bin, i32 1 seq_cst
  atomicrmw add ptr %total, i32 1 seq_cst
  ret void
}
