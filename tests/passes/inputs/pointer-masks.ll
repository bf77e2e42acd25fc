; A masked pointer that goes round a loop becomes an offset, whose address space LLVM can infer.
; CHECK-NOT:  call ptr @llvm.ptrmask
; CHECK:      [[ADDRESS:%.+]] = ptrtoint ptr %next to i64
; CHECK-NEXT: [[DROPPED:%.+]] = and i64 [[ADDRESS]], 7
; CHECK-NEXT: [[BACK:%.+]] = sub i64 0, [[DROPPED]]
; CHECK-NEXT: getelementptr i8, ptr %next, i64 [[BACK]]
; CHECK-NOT:  call ptr @llvm.ptrmask
define void @item(ptr addrspace(1) %global) {
entry:
  %start = addrspacecast ptr addrspace(1) %global to ptr
  br label %loop
loop:
  %at = phi ptr [ %start, %entry ], [ %aligned, %loop ]
  %byte = load i8, ptr %at
  %next = getelementptr i8, ptr %at, i64 15
  %aligned = call ptr @llvm.ptrmask.p0.i64(ptr %next, i64 -8)
  %is_last = icmp eq i8 %byte, 0
  br i1 %is_last, label %done, label %loop
done:
  ret void
}
