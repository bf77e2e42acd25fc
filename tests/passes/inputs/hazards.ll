; Lanes run in step, so one that waits for another would wait for ever.
; CHECK: stays scalar: {{.*}}may be waiting for another item
define void @item(i64 %index, ptr %flag) {
  br label %wait
wait:
  %seen = load atomic i64, ptr %flag acquire, align 8
  %is_my_turn = icmp eq i64 %seen, %index
  br i1 %is_my_turn, label %done, label %wait
done:
  ret void
}
