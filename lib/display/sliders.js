function ({ frames, texts, interval }) {
  const box = document.currentScript.parentElement;
  const controls = [...box.querySelectorAll(".control")];
  const picture = box.querySelector("img");

  function redraw() {
    let frame = 0;
    controls.forEach((control, i) => {
      const input = control.querySelector("input:checked, [type=range]");
      frame = frame * texts[i].length + Number(input.value);
      if (input.type === "range") {
        input.nextElementSibling.textContent = texts[i][input.value];
        input.setAttribute("aria-valuetext", texts[i][input.value]);
      }
    });
    picture.src = frames[frame];
    box.ariaBusy = !picture.complete;
  }
  box.addEventListener("input", redraw);
  const notice = box.appendChild(document.createElement("p"));
  notice.role = "status";
  picture.addEventListener("load", () => {
    box.ariaBusy = false;
    notice.textContent = "";
  });
  picture.addEventListener("error", () => {
    box.ariaBusy = false;
    notice.textContent = "This picture could not be fetched. Check your connection, and move the control again.";
  });

  for (const button of box.querySelectorAll("button")) {
    const slider = button.closest(".control").querySelector("input");
    let timer = null;
    function stop() {
      clearInterval(timer);
      timer = null;
      button.textContent = "Play";
    }
    function step() {
      slider.value = slider.value === slider.max ? 0 : Number(slider.value) + 1;
      redraw();
      if (slider.value === slider.max) stop();
    }
    button.addEventListener("click", () => {
      if (timer) return stop();
      timer = setInterval(() => picture.complete && step(), interval);
      button.textContent = "Pause";
      step();
    });
    slider.addEventListener("input", stop);
  }
}
